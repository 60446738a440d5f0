"""The firmware: integer-only Python with identical results on MicroPython, CPython and numba."""
