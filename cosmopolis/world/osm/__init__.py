"""Building a town from an OpenStreetMap file. Start reading at `town.py`."""
