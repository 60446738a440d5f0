"""Commands for real robots and cameras."""
