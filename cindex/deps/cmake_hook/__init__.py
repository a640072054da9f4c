"""Intercepts the downloads and clones of a running CMake configure."""
