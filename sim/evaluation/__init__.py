"""Series of matches, and their statistics."""
