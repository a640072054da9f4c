"""What Bazel's answers depend on, so that a build with nothing changed need not start it."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from cindex.base.files import content_digest
from cindex.base.snapshots import fingerprint
from cindex.buildsystems.bazel.actions import Layout, as_written
from cindex.buildsystems.bazel.client import Bazel
from cindex.context import Context
from cindex.model.commands import RawCommand
from cindex.scan.source_files import project_files

_RULE_FILES = ("/BUILD", ".BUILD", "/WORKSPACE", ".bazel", ".bzl", ".bzlmod", ".patch", ".tpl")
_OUTPUTS = ("/compile_commands.json", "/MODULE.bazel.lock")
_VARIABLES = ("CC", "BAZEL_CXXOPTS", "BAZEL_COMPILER", "USE_BAZEL_VERSION")
_COMPILING = "cc_|objc_|cuda_"
_OWN_LABEL = re.compile(r"^@{0,2}//([^:\n]*):(.*) \(\w+\)$", re.MULTILINE)


def analysis_key(context: Context, request: object, repositories: Iterable[str]) -> str:
    """The rules and options by content, and every other file by name, as a glob may take it."""
    root, host = context.workspace.root, context.host
    trees = [root, *map(Path, repositories)]
    files = [file for tree in trees for file in project_files(tree, ("",))]
    options = [*root.glob("*bazelrc*"), root / ".bazelversion", Path.home() / ".bazelrc"]
    rules = [*(file for file in files if file.endswith(_RULE_FILES)), *sorted(map(str, options))]
    return fingerprint(
        request,
        [file for file in files if not file.endswith(_OUTPUTS)],
        list(map(content_digest, rules)),
        [host.environment.get(name) for name in _VARIABLES],
    )


def local_repositories(commands: Sequence[RawCommand], layout: Layout) -> list[str]:
    """External repositories that are directories of the user's, and not downloads."""
    external = f"{layout.output_base}/external/"
    sources = (each.file for each in commands if each.file.startswith(external))
    directories = {external + source.removeprefix(external).partition("/")[0] for source in sources}
    return sorted(
        os.path.realpath(directory) for directory in directories if os.path.islink(directory)
    )


def generator_inputs(bazel: Bazel, targets: str, root: Path) -> list[str]:
    """The checkout's files that a generator may read, or be built from."""
    behind_compiles = f'deps(kind("^({_COMPILING})", deps({targets})))'
    generators = f'kind("^(?!{_COMPILING}|filegroup |alias |source )", {behind_compiles})'
    query = f'kind("source file", deps({generators}))'
    reply = bazel.run("cquery", "--keep_going", query)
    if not reply.ok:
        return [file for file in project_files(root, ("",)) if not file.endswith(_OUTPUTS)]
    labels = _OWN_LABEL.findall(reply.answer)
    return sorted({as_written(os.path.join(package, name)) for package, name in labels})


def present_outputs(commands: Sequence[RawCommand], layout: Layout) -> list[str]:
    """What the commands use of Bazel's own directories, which `bazel clean` empties."""
    words = {word.removeprefix("-I") for command in commands for word in command.arguments}
    ours = (word for word in words if word.startswith(layout.output_base) and "/_objs/" not in word)
    return sorted(filter(os.path.exists, ours))
