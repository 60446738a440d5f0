"""Validation and instrumentation of a user's role file, which the team file embeds."""
