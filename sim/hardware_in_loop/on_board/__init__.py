"""Sources that run on MicroPython, to put flashed firmware in the simulator's loop."""
