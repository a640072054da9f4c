"""The ways to start a shell on a remote host."""
