"""Headset, keyboard and mouse, gamepad, serial trackers and event markers."""
