"""Files that enter and leave a study: importers, exporters and the data dictionary."""
