"""The app: a local web interface that calls only the public API."""
