"""CMake projects: configured, and given their generated files, without being built."""
