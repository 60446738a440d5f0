"""Images of a match and of potential fields."""
