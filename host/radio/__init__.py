"""Outputs to real and simulated robots."""
