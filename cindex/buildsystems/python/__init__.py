"""Gets the compile commands of a Python package's extension modules.

`package` reads pyproject.toml. `project` hands a package over to CMake or Meson if its backend
would, and otherwise has `setup_script` run setup.py under `record_setup`.
"""
