"""The interpreter for evolved programs."""
