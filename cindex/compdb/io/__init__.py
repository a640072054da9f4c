"""Reads and writes compilation databases, response files and quoted command lines."""
