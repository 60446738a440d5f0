"""MCAP recordings: writing, reading and checking."""
