"""Fits the simulator's parameters to recordings, by replaying their commands."""
