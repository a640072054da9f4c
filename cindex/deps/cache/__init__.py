"""The dependency cache that all checkouts share, and packs made from it."""
