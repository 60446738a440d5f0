"""Trains the network of the `policy` role: cloning, and then PPO against a league."""
