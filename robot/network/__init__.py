"""The `policy` role: an integer network from the world frame to the wheels."""
