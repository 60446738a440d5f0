"""The match loop, and the construction of matches."""
