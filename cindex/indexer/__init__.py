"""The symbol index: what is stale, how to parse it, where facts are stored, and queries."""
