"""The targets and tests that a build system declares. `cindex impact` reads them."""

from typing import Literal, NamedTuple

TestRunner = Literal["ctest", "meson", "bazel"]


class BuildTarget(NamedTuple):
    name: str
    """As the build tool takes it on its command line."""
    sources: tuple[str, ...]
    """The translation units that the target compiles itself. Paths are absolute and resolved."""
    dependencies: tuple[str, ...]
    """The names of the targets that it links, or whose objects it uses."""


class BuildTest(NamedTuple):
    name: str
    """As the test runner takes it."""
    targets: tuple[str, ...]
    """The targets whose programs or libraries the test's command names."""
    scripts: tuple[str, ...] = ()
    """The files of the checkout that its command names, as absolute paths."""
    gtest_filter: str = ""
    """The value of `--gtest_filter` in its command, if there is one."""


class BuildGraph(NamedTuple):
    targets: tuple[BuildTarget, ...] = ()
    tests: tuple[BuildTest, ...] = ()
    test_runner: TestRunner | None = None
    discovering_targets: tuple[str, ...] = ()
    """The targets given to CMake's `gtest_discover_tests`. Only the built program lists their
    tests, which are named after its gtest cases."""
