"""One `TrackReader` for each format. To add a format, write its reader and list it in `registry.READERS`."""
