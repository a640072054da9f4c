"""Declares every setting once. The flags and the keys of `cindex.toml` derive from `Settings`."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal

SettingKind = Literal["boolean", "number", "text", "path", "list", "table"]
SettingValues = dict[str, Any]
"""Values for some of the fields of `Settings`, by field name."""


@dataclass(frozen=True)
class SettingSpec:
    """How one setting is spelled, validated and stored."""

    flags: tuple[str, ...]
    kind: SettingKind
    help: str
    metavar: str | None = None
    can_run_code: bool = False
    """The value decides what is run or where, so no file from the checkout may set it."""
    remembered: bool = True
    """Whether later commands reuse the flag."""
    is_shared: bool = False
    """Whether all configurations have the same value, because they share what it affects."""
    off_flag: str | None = None
    """The flag that sets a boolean back to false."""
    hidden_flags: tuple[str, ...] = ()
    """Older spellings, which still work but are left out of the help."""
    stored_name: str | None = None
    """The name in `remembered.json`, if that must not follow the name of the field."""

    @property
    def key(self) -> str:
        """The name in `cindex.toml`: the long flag without its leading dashes."""
        return self.flags[-1].removeprefix("--")


def _setting(usage: str, kind: SettingKind, help: str, default: object = None, **spec: Any) -> Any:
    """Declares a field of `Settings`. `usage` is the flags and the metavar, as in `-j --jobs N`."""
    flags = tuple(part for part in usage.split() if part.startswith("-"))
    metavar = None if kind == "boolean" else usage.split()[-1]
    metadata = {"spec": SettingSpec(flags, kind, help, metavar, **spec)}
    if kind == "table":
        return field(default_factory=dict, metadata=metadata)
    return field(default={"boolean": False, "list": ()}.get(kind, default), metadata=metadata)


@dataclass(frozen=True)
class Settings:
    """The merged settings. Paths are absolute, except for a program name to look up in PATH."""

    project: str | None = _setting(
        "--project NAME",
        "text",
        "a profile's name (such as paddle) or file, or none (default: detected)",
    )
    build_system: str | None = _setting(
        "--build-system NAME",
        "text",
        "cmake, make, meson, autotools, bazel, python or none (default: detected)",
    )
    source_dir: str | None = _setting(
        "-S --source-dir DIR", "path", "the directory of the top build file (default: detected)"
    )
    preset: str | None = _setting("--preset NAME", "text", "one of the project's own CMake presets")
    define: dict[str, str] = _setting(
        "-D --define KEY=VALUE", "table", "set a variable or an option of the build system"
    )
    build_dir: str | None = _setting(
        "-B --build-dir DIR",
        "path",
        "the build directory (default: .cindex/build)",
        hidden_flags=("--bu", "--bui", "--buil", "--build", "--build-"),  # Older abbreviations.
    )
    python: str | None = _setting(
        "--python PATH",
        "path",
        "the Python that the project is built for (default: the active one)",
        can_run_code=True,
    )
    bazel_target: tuple[str, ...] = _setting(
        "--bazel-target PATTERN",
        "list",
        "Bazel targets to read, with their dependencies (default: //...)",
    )
    bazel_flag: tuple[str, ...] = _setting(
        "--bazel-flag FLAG", "list", "an option for Bazel, as in --bazel-flag=--config=cuda"
    )
    from_file: str | None = _setting(
        "--from FILE", "path", "read a compilation database or a make log, and configure nothing"
    )
    query_driver: tuple[str, ...] = _setting(
        "--query-driver GLOB",
        "list",
        "compilers that may be run to learn their system directories",
        can_run_code=True,
    )
    path_map: dict[str, str] = _setting(
        "--map REMOTE=LOCAL", "table", "translate the paths of a build made elsewhere"
    )
    container: str | None = _setting(
        "--container NAME",
        "text",
        "use the toolchain of a running docker or podman container",
        can_run_code=True,
        hidden_flags=("--co", "--con"),  # Abbreviations from before `--config`.
    )
    ssh: str | None = _setting(
        "--ssh TARGET",
        "text",
        "use the toolchain of another machine: [USER@]HOST[:PORT]",
        can_run_code=True,
    )
    exec_prefix: str | None = _setting(
        "--exec PREFIX",
        "text",
        "run each toolchain command with PREFIX in front of it",
        can_run_code=True,
    )
    prefer: tuple[str, ...] = _setting(
        "--prefer TEXT", "list", "if a file has several commands, use one that contains TEXT"
    )
    exclude: tuple[str, ...] = _setting(
        "--exclude GLOB", "list", "leave out the sources that match (relative to the root)"
    )
    no_infer: bool = _setting(
        "--no-infer",
        "boolean",
        "don't guess commands for sources that the build doesn't list",
        off_flag="--auto-infer",
    )
    infer: tuple[str, ...] = _setting(
        "--infer GLOB", "list", "also index the unlisted sources that match (relative to the root)"
    )
    # `--o` was an abbreviation of `--offline` before `--online` made it ambiguous.
    offline: bool = _setting(
        "--offline", "boolean", "use no network", off_flag="--online", hidden_flags=("--o",)
    )
    mirror: tuple[str, ...] = _setting(
        "--mirror DIR_OR_URL", "list", "look for dependencies in this mirror before going upstream"
    )
    network_timeout: int = _setting(
        "--network-timeout SECONDS",
        "number",
        "give up on a host that does not respond for this long (default: 10)",
        10,
    )
    jobs: int | None = _setting(
        "-j --jobs N", "number", "processes to run at once (default: from cores and memory)"
    )
    unit_timeout: int = _setting(
        "--unit-timeout SECONDS", "number", "give up on a unit after this long (default: 600)", 600
    )
    unit_memory: int = _setting(
        "--unit-memory MB",
        "number",
        "give up on a unit that needs more memory (default: 8000)",
        8000,
    )
    pch_budget: int = _setting(
        "--pch-budget MB",
        "number",
        "disk space kept for precompiled headers (default: 4000)",
        4000,
        hidden_flags=("--prefix-budget",),
        stored_name="prefix_budget",
        is_shared=True,
    )
    libclang: str | None = _setting(
        "--libclang FILE",
        "path",
        "a libclang to use instead of the bundled one",
        can_run_code=True,
        is_shared=True,
    )
    clangd: str | None = _setting(
        "--clangd PATH",
        "path",
        "the clangd to write an index for, or none (default: detected)",
        can_run_code=True,
        is_shared=True,
        hidden_flags=("--cl",),  # An abbreviation from before `--cluster`.
    )
    editor_config: str | None = _setting(
        "--editor-config NAME",
        "text",
        "the configuration that editors use for a file that several build (default: default)",
        is_shared=True,
    )
    # Not remembered: a cluster is often gone by the next build, which usually has little to parse.
    cluster: str | None = _setting(
        "--cluster ADDRESS",
        "text",
        "parse on the Dask cluster whose scheduler has this address",
        can_run_code=True,  # The client unpickles what the scheduler sends.
        remembered=False,
    )
    poll: bool = _setting(
        "--poll", "boolean", "watch by polling, for mounts that give no events", remembered=False
    )
    no_index: bool = _setting(
        "--no-index", "boolean", "stop after writing compile_commands.json", remembered=False
    )
    exact: bool = _setting(
        "--exact", "boolean", "parse without precompiled headers (slow)", remembered=False
    )
    no_reuse: bool = _setting(
        "--no-reuse",
        "boolean",
        "don't keep or start from the index of another branch or worktree",
        remembered=False,
    )
    strict: bool = _setting(
        "--strict", "boolean", "exit with 1 if a listed unit has errors", remembered=False
    )


SETTING_SPECS: dict[str, SettingSpec] = {f.name: f.metadata["spec"] for f in fields(Settings)}
