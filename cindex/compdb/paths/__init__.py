"""Maps the paths in compile commands to paths on this machine."""
