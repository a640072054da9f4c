"""Gets compile commands from an Autoconf project that the user has not configured."""
