"""The Python packages that a project needs in order to be configured."""
