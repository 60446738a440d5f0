"""A user's `play(state)` function: its input and output, and running it in a match or live."""
