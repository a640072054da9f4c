"""Gets the compile commands of Python extensions."""
