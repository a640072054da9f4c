"""Finds a project's third-party dependencies, fetches them, and supplies them to its build.

`manager` is the entry point. It learns of dependencies from `.gitmodules` and from `cmake_hook/`.
`fetcher` gets them into `cache/` through `git/` and `http/`, which try the sources in `mirrors`.
`python/` installs the Python packages that CMake needs in order to configure the project.
"""

from cindex.deps.manager import CMakeSetup, DependencyManager
from cindex.deps.urls import redact

__all__ = ["CMakeSetup", "DependencyManager", "redact"]
