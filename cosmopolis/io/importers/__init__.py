"""Import of tracks that other software recorded."""
