"""Conversion of a force to motor duty, and the model of the robot's own motion."""
