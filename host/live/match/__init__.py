"""What the host knows of a live match: its state, score, ends and restarts, and their recovery."""
