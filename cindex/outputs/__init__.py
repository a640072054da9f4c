"""Files that are derived from the index for other tools."""
