"""The work behind the commands `build`, `watch`, `check`, `doctor` and `clean`."""
