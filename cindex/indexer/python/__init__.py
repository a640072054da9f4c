"""Extracts the definitions, imports and uses of Python files. It never imports or runs them."""

EXTRACTOR_VERSION = 1
"""Increase this whenever the same file would give other facts."""
