"""Sarsa(λ), its schedule, and the tuner of gains."""
