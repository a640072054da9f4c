"""Gets the compile commands of Meson projects."""
