"""The built-in tasks, and the registry that adds a study's plugins to them."""
