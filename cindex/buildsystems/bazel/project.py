"""A Bazel checkout, as the pipeline sees it."""

import os
import re
from typing import Any

from cindex.base.errors import CindexError
from cindex.base.files import write_if_changed
from cindex.base.snapshots import first_changed, take_snapshot
from cindex.base.state_files import read_record, write_record
from cindex.buildsystems.bazel import inputs
from cindex.buildsystems.bazel.actions import Layout, compiles_in, graph_in, hides_arguments
from cindex.buildsystems.bazel.client import Bazel, union_of
from cindex.buildsystems.cmake.profiles import choose_profile
from cindex.context import Context
from cindex.model.commands import BuildCommands, RawCommand

# The sources and headers of a target, with those of its dependencies, and no object files.
_PREREQUISITES = "--output_groups=compilation_prerequisites_INTERNAL_"
_NEXT_STEP = (
    "Name targets that build here with --bazel-target PATTERN, "
    "and give the options that you build with as --bazel-flag=FLAG."
)


def read_bazel(context: Context) -> BuildCommands:
    return _Project(context).read()


class _Project:
    def __init__(self, context: Context) -> None:
        profile, settings = choose_profile(context), context.settings
        defaults = profile.bazel if profile else {}
        self._context = context
        self._patterns = list(settings.bazel_target or defaults.get("targets") or ["//..."])
        self._bazel = Bazel(context, [*defaults.get("flags", []), *settings.bazel_flag])
        self._state = context.workspace.state / "bazel"

    def read(self) -> BuildCommands:
        analysis, generation = (read_record(self._state / name) for name in ("actions", "inputs"))
        if not all(map(os.path.exists, generation.get("outputs", []))):
            analysis = generation = {}
        if not analysis or analysis["key"] != self._key(analysis["repositories"]):
            analysis, generation = self._analyse(), {}
        layout, words = Layout(*analysis["layout"]), analysis["words"]
        commands = [
            RawCommand(layout.root, file, tuple(words[number] for number in numbers))
            for file, numbers in analysis["commands"]
        ]
        if not generation or first_changed(generation["snapshot"]):
            generation = self._generate(analysis["labels"], commands, layout)
        write_record(self._state / "inputs", generation)
        return BuildCommands(
            commands, trusted_drivers=frozenset(each.arguments[0] for each in commands)
        )

    def _key(self, repositories: list[str]) -> str:
        # Being offline changes what can be had, but not what was had.
        flags = [flag for flag in self._bazel.flags if not flag.endswith("disable_download")]
        return inputs.analysis_key(self._context, [self._patterns, flags], repositories)

    def _analyse(self) -> dict[str, Any]:
        self._context.report.say(f"Asking Bazel for the commands of {' '.join(self._patterns)}")
        key = self._key([])  # Taken first, so that an edit made meanwhile is seen next time.
        graph, is_whole = self._action_graph()
        if hides_arguments(graph):  # Not by default: a new option discards the user's analysis.
            graph, is_whole = self._action_graph("--features=-compiler_param_file")
        layout = self._layout()
        compiles = compiles_in(graph, layout)
        if not compiles:
            patterns = " ".join(self._patterns)
            raise CindexError(f"Bazel would compile no C, C++ or CUDA for {patterns}.", _NEXT_STEP)
        commands = [each.command for each in compiles]
        repositories = inputs.local_repositories(commands, layout)
        if repositories and key == self._key([]):
            key = self._key(repositories)
        words: dict[str, int] = {}  # Thousands of commands share a few hundred long words.
        numbered = [
            [each.file, [words.setdefault(word, len(words)) for word in each.arguments]]
            for each in commands
        ]
        analysis = {
            "key": key if is_whole else None,  # The cure for a failure may lie outside.
            "repositories": repositories,
            "layout": [layout.root, layout.execution_root, layout.output_base],
            "labels": sorted({each.label for each in compiles if not each.is_for_tool}),
            "words": list(words),
            "commands": numbered,
        }
        (self._state / "inputs").unlink(missing_ok=True)
        write_record(self._state / "actions", analysis)
        return analysis

    def _action_graph(self, *flags: str) -> tuple[dict[str, Any], bool]:
        """And whether every target is in it."""
        query = f'mnemonic("(Objc|Cpp|Cuda)Compile", deps({union_of(self._patterns)}))'
        options = ("--output=jsonproto", "--include_artifacts=false", "--keep_going", *flags)
        reply = self._bazel.run("aquery", *options, query)
        graph = graph_in(reply.answer)
        if not reply.ok and not graph["actions"]:
            raise CindexError(f"Bazel failed: {reply.complaint}", _NEXT_STEP)
        if not reply.ok:
            self._context.report.warn(f"some targets are left out: {reply.complaint}")
        return graph, reply.ok

    def _layout(self) -> Layout:
        keys = ("workspace", "execution_root", "output_base")
        reply = self._bazel.run("info")  # Bazel 4 takes one key, or none.
        told = dict(re.findall(r"^(\w+): (.*)$", reply.answer, re.MULTILINE))
        if not told.keys() >= set(keys):
            raise CindexError(f"`bazel info` failed: {reply.complaint}", _NEXT_STEP)
        return Layout(*(told[key] for key in keys))

    def _generate(
        self, labels: list[str], commands: list[RawCommand], layout: Layout
    ) -> dict[str, Any]:
        """Run the generators, and compile only the programs that they are."""
        context = self._context
        context.report.say("Having Bazel generate headers and sources")
        read = inputs.generator_inputs(
            self._bazel, union_of(self._patterns), context.workspace.root
        )
        snapshot = take_snapshot(map(context.workspace.absolute, read))
        listing = self._state / "targets"
        write_if_changed(listing, "\n".join([*labels, *self._patterns, ""]).encode())
        reply = self._bazel.run(
            "build",
            _PREREQUISITES,
            "--keep_going",
            "--experimental_convenience_symlinks=ignore",  # They would show in `git status`.
            f"--target_pattern_file={context.workspace.relative(str(listing))}",
            *([f"--jobs={context.settings.jobs}"] if context.settings.jobs else []),
        )
        if not reply.ok:
            context.report.warn(f"some generated files may be missing: {reply.complaint}")
            return {}
        return {"snapshot": snapshot, "outputs": inputs.present_outputs(commands, layout)}
