"""The maze navigator, after Barrera and Weitzenfeld. `animal.py` connects its modules."""
