"""Every setting of a build, in one model. Flags and the keys of `cindex.toml` derive from it."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal

Shape = Literal["switch", "number", "text", "path", "list", "table"]


@dataclass(frozen=True)
class Option:
    """How one setting is written and treated."""

    flags: tuple[str, ...]
    shape: Shape
    help: str
    metavar: str | None = None
    names_program: bool = False
    """If so, it is never taken from a file that came with the checkout."""
    remembered: bool = True

    @property
    def key(self) -> str:
        """Its name in `cindex.toml`: the long flag without dashes."""
        return self.flags[-1].removeprefix("--")


def _setting(usage: str, shape: Shape, help: str, default: object = None, **traits: bool) -> Any:
    flags = tuple(word for word in usage.split() if word.startswith("-"))
    metavar = None if shape == "switch" else usage.split()[-1]
    metadata = {"option": Option(flags, shape, help, metavar, **traits)}
    if shape == "table":
        return field(default_factory=dict, metadata=metadata)
    empty = {"switch": False, "list": ()}.get(shape, default)
    return field(default=empty, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    """Paths are absolute, but for a `path` that is a bare program name."""

    project: str | None = _setting(
        "--project NAME",
        "text",
        "a profile such as paddle, its file, or none (default: recognised)",
    )
    preset: str | None = _setting("--preset NAME", "text", "one of the project's own CMake presets")
    define: dict[str, str] = _setting("-D --define KEY=VALUE", "table", "set a CMake variable")
    build_dir: str | None = _setting(
        "-B --build-dir DIR", "path", "the CMake build directory (default: .cindex/build)"
    )
    python: str | None = _setting(
        "--python PATH",
        "path",
        "the Python that the project is built for (default: the active one)",
        names_program=True,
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
        names_program=True,
    )
    path_map: dict[str, str] = _setting(
        "--map THERE=HERE", "table", "rewrite the paths of a build made elsewhere"
    )
    container: str | None = _setting(
        "--container NAME",
        "text",
        "use the toolchain of a running docker or podman container",
        names_program=True,
    )
    ssh: str | None = _setting(
        "--ssh TARGET",
        "text",
        "use the toolchain of another machine: [USER@]HOST[:PORT]",
        names_program=True,
    )
    exec_prefix: str | None = _setting(
        "--exec PREFIX",
        "text",
        "use the toolchain that these words reach, when put before a command",
        names_program=True,
    )
    prefer: tuple[str, ...] = _setting(
        "--prefer TEXT", "list", "of several commands for one file, take the one that holds TEXT"
    )
    exclude: tuple[str, ...] = _setting(
        "--exclude GLOB", "list", "leave out the sources that match, from the root"
    )
    no_infer: bool = _setting(
        "--no-infer", "switch", "leave out sources that the build doesn't list"
    )
    infer: tuple[str, ...] = _setting(
        "--infer GLOB", "list", "also index the unlisted sources that match, from the root"
    )
    offline: bool = _setting("--offline", "switch", "use no network")
    mirror: tuple[str, ...] = _setting(
        "--mirror DIR_OR_URL", "list", "look here for dependencies before going upstream"
    )
    network_timeout: int = _setting(
        "--network-timeout SECONDS",
        "number",
        "give up on a silent host after this long (default: 10)",
        10,
    )
    jobs: int | None = _setting(
        "-j --jobs N", "number", "processes to run at once (default: from cores and memory)"
    )
    unit_timeout: int = _setting(
        "--unit-timeout SECONDS", "number", "give up on a unit after this long (default: 600)", 600
    )
    unit_memory: int = _setting(
        "--unit-memory MB", "number", "give up on a unit that needs more (default: 8000)", 8000
    )
    prefix_budget: int = _setting(
        "--prefix-budget MB",
        "number",
        "disk space kept for precompiled prefixes (default: 4000)",
        4000,
    )
    libclang: str | None = _setting(
        "--libclang FILE", "path", "a libclang to use in place of ours", names_program=True
    )
    clangd: str | None = _setting(
        "--clangd PATH",
        "path",
        "the clangd to write an index for, or none (default: found)",
        names_program=True,
    )
    poll: bool = _setting(
        "--poll", "switch", "watch by polling, for mounts that give no events", remembered=False
    )
    no_index: bool = _setting(
        "--no-index", "switch", "stop after writing compile_commands.json", remembered=False
    )
    exact: bool = _setting(
        "--exact", "switch", "parse each unit alone: slow, and the reference", remembered=False
    )
    strict: bool = _setting(
        "--strict", "switch", "exit with 1 if a listed unit has errors", remembered=False
    )


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Settings)}
