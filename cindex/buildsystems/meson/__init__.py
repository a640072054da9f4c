"""Gets compile commands from Meson. `setup` configures, and `generation` makes generated files."""
