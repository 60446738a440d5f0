"""Training, tuning and evolution in the simulator."""
