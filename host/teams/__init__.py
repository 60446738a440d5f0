"""Teams, their file format and the shipped champions."""
