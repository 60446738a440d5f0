"""Runs the firmware on each runtime."""
