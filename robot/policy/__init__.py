"""Role assignment: features, tile coding and the order of players."""
