"""Flashed firmware in lockstep with the simulator."""
