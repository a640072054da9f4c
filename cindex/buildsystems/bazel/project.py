"""The Bazel build system: queries the compile actions, then builds only their generated inputs."""

import os
import re
from functools import partial

import msgspec

from cindex.base.errors import CindexError
from cindex.base.files import write_if_changed
from cindex.base.snapshots import FileSnapshot, first_changed, take_snapshot
from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.buildsystems.bazel import actions, inputs
from cindex.buildsystems.bazel.client import OFFLINE_FLAG, BazelClient, query_expression
from cindex.buildsystems.bazel.targets import read_bazel_graph
from cindex.buildsystems.cmake.profiles import choose_profile
from cindex.buildsystems.protocol import BuildSystem, ExternalProgram
from cindex.context import Context
from cindex.model.commands import BuildCommands, BuildGraphReader, RawCommand

# This output group has the sources and headers of a target and its dependencies, but no objects.
_PREREQUISITES_ONLY = "--output_groups=compilation_prerequisites_INTERNAL_"
_NEXT_STEP = (
    "Name targets that build on this machine with --bazel-target PATTERN, "
    "and give the options that you build with as --bazel-flag=FLAG."
)
_FETCH_STEP = (
    "Build with a network (--online undoes --offline), or put the archive that the log names into "
    "a directory and give --mirror DIR."
)


class BazelBuildSystem(BuildSystem):
    name = "bazel"
    # The version is not checked, because Bazelisk would download a release to answer.
    programs = (
        ExternalProgram(
            ("bazel", "bazelisk"), "Bazel projects", "install Bazelisk", check_version=False
        ),
    )
    build_files = (*inputs.RULE_FILES, "/.bazelrc")

    def read_commands(self, context: Context) -> BuildCommands:
        return _BazelProject(context).read_commands()


class _Analysis(msgspec.Struct):
    key: str | None
    """A fingerprint of Bazel's inputs. None if targets failed, so the next build asks again."""
    local_repositories: list[str]
    directories: actions.BazelDirectories
    sources_by_label: dict[str, list[str]]
    """The targets that have compile actions, except build tools."""
    test_labels: list[str]
    arguments: list[str]
    """Each distinct argument once, since thousands of commands share a few hundred long ones."""
    commands: list[tuple[str, list[int]]]
    """Each source, with its command as positions in `arguments`."""


class _Generation(msgspec.Struct):
    inputs: FileSnapshot
    outputs: list[str]


class _BazelProject:
    """Runs analysis (`bazel aquery`) and generation (`bazel build`), each with its own cache."""

    def __init__(self, context: Context) -> None:
        settings = context.settings
        profile = choose_profile(context)  # The defaults for a known project, such as TensorFlow.
        defaults = profile.bazel if profile else {}
        self._context = context
        self._patterns = list(settings.bazel_target or defaults.get("targets") or ["//..."])
        self._bazel = BazelClient(context, [*defaults.get("flags", []), *settings.bazel_flag])
        self._analysis_file = context.workspace.configuration_state / "bazel" / "actions"
        self._generation_file = self._analysis_file.with_name("inputs")

    def read_commands(self) -> BuildCommands:
        analysis = read_cache_file(self._analysis_file, _Analysis)
        generation = read_cache_file(self._generation_file, _Generation)
        was_cleaned = generation and not all(map(os.path.exists, generation.outputs))
        if was_cleaned or not analysis or analysis.key != self._key(analysis.local_repositories):
            analysis = self._analyse()
            generation = None
        root, arguments = analysis.directories.workspace, analysis.arguments
        commands = [
            RawCommand(root, source, tuple(arguments[position] for position in positions))
            for source, positions in analysis.commands
        ]
        if not generation or first_changed(generation.inputs):
            generation = self._generate(analysis, commands)
        write_cache_file(self._generation_file, generation)  # None reads back as no cache.
        compilers = frozenset(command.arguments[0] for command in commands)
        sources, tests = analysis.sources_by_label, analysis.test_labels
        read_graph = partial(read_bazel_graph, self._bazel, self._patterns, sources, tests)
        return BuildCommands(commands, None, compilers, BuildGraphReader(analysis.key, read_graph))

    def _key(self, local_repositories: list[str]) -> str:
        # Going offline does not invalidate a result that Bazel has already given.
        flags = [flag for flag in self._bazel.flags if flag != OFFLINE_FLAG]
        return inputs.analysis_key(self._context, [self._patterns, flags], local_repositories)

    def _analyse(self) -> _Analysis:
        patterns = " ".join(self._patterns)
        self._context.report.say(f"Asking Bazel for the commands of {patterns}")
        key = self._key([])  # Computed first, so that an edit made while Bazel runs is noticed.
        graph, is_complete = self._query_actions()
        if graph.uses_parameter_files():
            # Pass this only if needed, because a new option makes Bazel discard its analysis cache.
            graph, is_complete = self._query_actions("--features=-compiler_param_file")
        directories = self._query_directories()
        compiles = actions.compile_actions(graph, directories)
        if not compiles:
            raise CindexError(f"Bazel would compile no C, C++ or CUDA for {patterns}.", _NEXT_STEP)
        commands = [action.command for action in compiles]
        repositories = inputs.local_repositories(commands, directories.output_base)
        # Extend the key to those repositories. If the checkout changed while Bazel ran, keep the
        # old key instead, so that the next build sees a mismatch.
        if repositories and key == self._key([]):
            key = self._key(repositories)
        positions: dict[str, int] = {}
        compact_commands = [
            (each.file, [positions.setdefault(text, len(positions)) for text in each.arguments])
            for each in commands
        ]
        sources_by_label: dict[str, list[str]] = {}
        for action in compiles:
            if not action.is_for_tool:
                sources_by_label.setdefault(action.label, []).append(action.command.file)
        analysis = _Analysis(
            key=key if is_complete else None,
            local_repositories=repositories,
            directories=directories,
            sources_by_label=sources_by_label,
            test_labels=graph.test_labels(),
            arguments=list(positions),
            commands=compact_commands,
        )
        self._generation_file.unlink(missing_ok=True)
        write_cache_file(self._analysis_file, analysis)
        return analysis

    def _query_actions(self, *flags: str) -> tuple[actions.ActionGraph, bool]:
        """Return the graph of compile and test actions, and whether it covers every target."""
        mnemonics = f"(Objc|Cpp|Cuda)Compile|{actions.TEST_MNEMONIC}"
        query = f'mnemonic("{mnemonics}", deps({query_expression(self._patterns)}))'
        options = ("--output=jsonproto", "--include_artifacts=false", "--keep_going", *flags)
        result = self._bazel.run("aquery", *options, query)
        graph = actions.parse_action_graph(result.stdout)
        if not result.ok and not graph.actions:
            is_download = "during the fetch of repository" in result.error_summary
            next_step = _FETCH_STEP if is_download else _NEXT_STEP
            raise CindexError(f"Bazel failed: {result.error_summary}", next_step)
        if not result.ok:
            self._context.report.warn(f"some targets are left out: {result.error_summary}")
        return graph, result.ok

    def _query_directories(self) -> actions.BazelDirectories:
        result = self._bazel.run("info")  # Bazel 4 accepts at most one key, so ask for all.
        info = dict(re.findall(r"^(\w+): (.*)$", result.stdout, re.MULTILINE))
        try:
            return msgspec.convert(info, actions.BazelDirectories)
        except msgspec.ValidationError as error:
            raise CindexError(f"`bazel info` failed: {result.error_summary}", _NEXT_STEP) from error

    def _generate(self, analysis: _Analysis, commands: list[RawCommand]) -> _Generation | None:
        """Compile and run the code generators, and nothing else. Returns None if any fails."""
        context, workspace = self._context, self._context.workspace
        context.report.say("Having Bazel generate headers and sources")
        targets = query_expression(self._patterns)
        generator_inputs = inputs.generator_inputs(self._bazel, targets, workspace.root)
        snapshot = take_snapshot(map(workspace.absolute, generator_inputs))
        targets_file = self._analysis_file.with_name("targets")
        labels = sorted(analysis.sources_by_label)
        write_if_changed(targets_file, "\n".join([*labels, *self._patterns, ""]).encode())
        result = self._bazel.run(
            "build",
            _PREREQUISITES_ONLY,
            "--keep_going",
            "--experimental_convenience_symlinks=ignore",  # The links would show in `git status`.
            f"--target_pattern_file={workspace.relative(str(targets_file))}",
            *([f"--jobs={context.settings.jobs}"] if context.settings.jobs else []),
        )
        if not result.ok:
            context.report.warn(f"some generated files may be missing: {result.error_summary}")
            return None
        outputs = inputs.existing_output_paths(commands, analysis.directories.output_base)
        return _Generation(snapshot, outputs)
