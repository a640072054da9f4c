"""Plumbing that every layer uses: errors, files, processes, messages and state files."""
