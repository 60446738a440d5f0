"""Rigid-body dynamics on pymunk."""
