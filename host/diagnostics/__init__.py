"""Checks a real set-up, and calibrates its robots."""
