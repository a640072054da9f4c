"""The index on disk: its schema, its migrations and every SQL statement."""
