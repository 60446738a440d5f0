"""The parts of the firmware benchmark that run on MicroPython."""
