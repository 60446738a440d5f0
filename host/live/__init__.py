"""Live play: connects cameras, referees and radios to the tracker and the coach."""
