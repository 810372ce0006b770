"""Replay of a recorded trial beside a navigator, in a window or as a video."""
