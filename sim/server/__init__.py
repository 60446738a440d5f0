"""The simulator as a service: camera, radio, league simulator and referee."""
