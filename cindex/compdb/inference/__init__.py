"""Compile commands for the sources and headers that the build does not list."""
