"""Rendering with Panda3D: the city, text panels, windows and the operator console."""
