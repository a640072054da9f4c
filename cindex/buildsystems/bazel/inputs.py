"""Finds what Bazel's results depend on, so that a build with no change need not start Bazel."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from cindex.base.files import content_digest
from cindex.base.snapshots import fingerprint
from cindex.buildsystems.bazel.actions import repair_encoding
from cindex.buildsystems.bazel.client import BazelClient
from cindex.context import Context
from cindex.model.commands import RawCommand
from cindex.scan.source_files import project_files

RULE_FILES = ("/BUILD", ".BUILD", "/WORKSPACE", ".bazel", ".bzl", ".bzlmod", ".patch", ".tpl")
_ANY_SUFFIX = ("",)
_OUTPUT_FILES = ("/compile_commands.json", "/MODULE.bazel.lock")
_ENVIRONMENT_VARIABLES = ("CC", "BAZEL_CXXOPTS", "BAZEL_COMPILER", "USE_BAZEL_VERSION")
_COMPILE_RULES = "cc_|objc_|cuda_"
_MAIN_REPOSITORY_LABEL = re.compile(r"^@{0,2}//([^:\n]*):(.*) \(\w+\)$", re.MULTILINE)


def analysis_key(context: Context, arguments: object, repositories: Iterable[str]) -> str:
    """Hash what `bazel aquery` depends on, including all file names, which `glob()` may match."""
    root = context.workspace.root
    files = [file for tree in (root, *map(Path, repositories)) for file in _input_files(tree)]
    rule_files = [file for file in files if file.endswith(RULE_FILES)]
    rc_files = [*root.glob("*bazelrc*"), root / ".bazelversion", Path.home() / ".bazelrc"]
    contents = [content_digest(file) for file in (*rule_files, *sorted(map(str, rc_files)))]
    environment = [context.host.environment.get(name) for name in _ENVIRONMENT_VARIABLES]
    return fingerprint(arguments, files, contents, environment)


def local_repositories(commands: Sequence[RawCommand], output_base: str) -> list[str]:
    """Return the directories of `local_repository` rules. Bazel links these into `external/`."""
    external = f"{output_base}/external/"
    sources = (command.file for command in commands if command.file.startswith(external))
    repositories = {external + each.removeprefix(external).partition("/")[0] for each in sources}
    targets = map(os.path.realpath, filter(os.path.islink, repositories))
    # Bazel 9 also links downloaded repositories, into its contents cache, where nobody edits them.
    return sorted(each for each in targets if not os.path.exists(f"{each}.recorded_inputs"))


def generator_inputs(bazel: BazelClient, targets: str, root: Path) -> list[str]:
    """Return the files of the checkout that a code generator may read, or be compiled from."""
    # A generator is any dependency of a compile rule that neither compiles nor just lists files.
    dependencies = f'deps(kind("^({_COMPILE_RULES})", deps({targets})))'
    generators = f'kind("^(?!{_COMPILE_RULES}|filegroup |alias |source )", {dependencies})'
    result = bazel.run("cquery", "--keep_going", f'kind("source file", deps({generators}))')
    if not result.ok:
        return _input_files(root)  # With no answer, assume that every file is an input.
    labels = _MAIN_REPOSITORY_LABEL.findall(result.stdout)
    return sorted({repair_encoding(os.path.join(package, name)) for package, name in labels})


def existing_output_paths(commands: Sequence[RawCommand], output_base: str) -> list[str]:
    """Return the paths in the output base that the commands read. `bazel clean` removes them."""
    paths = {each.removeprefix("-I") for command in commands for each in command.arguments}
    # `_objs` holds the object files, which cindex never builds.
    outputs = (path for path in paths if path.startswith(output_base) and "/_objs/" not in path)
    return sorted(filter(os.path.exists, outputs))


def _input_files(tree: Path) -> list[str]:
    return [f for f in project_files(tree, _ANY_SUFFIX) if not f.endswith(_OUTPUT_FILES)]
