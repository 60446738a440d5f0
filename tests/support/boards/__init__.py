"""Fake and emulated boards."""
