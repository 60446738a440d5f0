"""What a person runs. It parses, calls and shows."""
