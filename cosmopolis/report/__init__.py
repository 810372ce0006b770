"""Figures, the HTML report and replay."""
