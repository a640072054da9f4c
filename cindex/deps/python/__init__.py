"""The Python packages that CMake needs in order to configure a project.

`environment` works out which are missing. `wheels` and `remote_wheels` fetch and install them.
"""
