"""Third-party sources: discovering them, getting them from the nearest place, and serving them."""

from cindex.deps.manager import CMakeSetup, DependencyManager
from cindex.deps.urls import redact

__all__ = ["CMakeSetup", "DependencyManager", "redact"]
