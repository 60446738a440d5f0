"""A pymunk world that stands in for the camera, the radio and the motors."""
