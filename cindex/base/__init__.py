"""Plumbing that every layer uses: errors, files, locks, processes, messages and state files."""
