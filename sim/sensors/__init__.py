"""Models of the camera and the radio."""
