"""Benchmarks of accuracy and playing strength."""
