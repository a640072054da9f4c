"""Finds the targets and the files that the command of a test names."""

import re
from collections.abc import Mapping, Sequence

from cindex.base.files import normalized_join
from cindex.model.targets import BuildTest

_GTEST_FILTER = "--gtest_filter="
# A path may be part of an argument, as in `--plugin=PATH`, `A:B` and `sh -c "PATH --flag"`.
_PATH_SEPARATORS = re.compile(r"""[\s=:;,"']+""")
_VERSION_SUFFIX = re.compile(r"(?<=\.so)(?:\.\d+)+$|-\d[\d.]*$")


def without_version(path: str) -> str:
    """Turns `liba.so.1.2` into `liba.so`, and `app-1.2` into `app`."""
    return _VERSION_SUFFIX.sub("", path)


def describe_test(
    name: str, arguments: Sequence[str], directory: str, targets_by_file: Mapping[str, str]
) -> BuildTest:
    """The scripts of the result are all the other arguments, as paths that may not exist."""
    parts = {part for each in arguments for part in (each, *_PATH_SEPARATORS.split(each)) if part}
    targets, others = [], []
    for part in sorted(parts):
        path = normalized_join(directory, part)
        if target := targets_by_file.get(path) or targets_by_file.get(without_version(path)):
            targets.append(target)
        elif not part.startswith("-") and "\0" not in part:
            others.append(path)
    filters = [each for each in arguments if each.startswith(_GTEST_FILTER)]
    gtest_filter = filters[-1].removeprefix(_GTEST_FILTER) if filters else ""
    return BuildTest(name, tuple(targets), tuple(others), gtest_filter)
