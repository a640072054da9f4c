"""Gets the compile commands of Autotools projects."""
