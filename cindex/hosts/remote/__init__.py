"""Runs the toolchain in a container or over SSH."""
