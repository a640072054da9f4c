"""Telling a Bazel checkout, without importing what reads one."""

from cindex.context import Context

WORKSPACE_FILES = ("MODULE.bazel", "REPO.bazel", "WORKSPACE.bazel", "WORKSPACE")


def is_bazel_checkout(context: Context) -> bool:
    """Many libraries offer CMake too. That needs no downloads, so it wins unless told otherwise."""
    root, settings = context.workspace.root, context.settings
    if settings.bazel_target or settings.bazel_flag:
        return True
    has_workspace = any((root / name).is_file() for name in WORKSPACE_FILES)
    return has_workspace and not (root / "CMakeLists.txt").is_file()
