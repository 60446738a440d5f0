"""The built-in roles and their skills."""
