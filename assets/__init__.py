"""Files that ship with Cosmopolis: study templates, pictures and fonts."""
