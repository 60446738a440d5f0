"""Integer arithmetic, lookup tables and the CRC."""
