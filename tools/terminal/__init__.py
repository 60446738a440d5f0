"""Keyboard input, progress bars and tables."""
