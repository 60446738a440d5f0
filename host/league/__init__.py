"""The leagues' wire formats and log files."""
