"""Settings files, built-in pitches and boards."""
