"""Build systems, each of which turns a checkout into raw compile commands."""
