"""Dependencies that are downloaded files."""
