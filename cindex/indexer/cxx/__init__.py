"""The part of indexing that runs in a worker: from a command to facts."""
