"""Builds and flashes firmware: the controller transpiled for one robot, and its drivers."""
