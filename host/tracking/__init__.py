"""From detections to filtered positions and velocities."""
