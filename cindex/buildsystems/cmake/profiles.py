"""Finds and reads profiles: CMake presets files that say how to configure a known project."""

import os
import re
from json import JSONDecodeError
from pathlib import Path

import msgspec

from cindex.base.errors import CindexError
from cindex.base.files import decode_text
from cindex.base.state_files import OsString, parse_json
from cindex.buildsystems.cmake.build_directory import is_true
from cindex.buildsystems.cmake.presets import Preset, PresetEntry, resolve_presets
from cindex.context import Context
from cindex.workspace.profile_files import PROFILE_DIRECTORY_NAME, shipped_directory

NO_PROFILE = "none"
_FORMAT_VERSION = 1
_StringLists = dict[OsString, list[OsString]]


class _ProfileOptions(msgspec.Struct, rename="camel", forbid_unknown_fields=True, kw_only=True):
    """The `vendor.cindex` object of a profile. Its keys are a released format."""

    version: object = _FORMAT_VERSION  # Compared by value, so that 1.0 is accepted too.
    recognise: dict[OsString, OsString] = {}
    """Paths that identify the project, each with a regular expression that the file must match."""
    cuda_switch: OsString = ""
    """The cache variable that turns CUDA on. It also tells which presets need CUDA."""
    cuda_headers: _StringLists = {}
    """The headers that a CUDA preset needs, each with the variables that say where else it is."""
    optional_variables: list[OsString] = []
    """The cache variables of the presets that only some versions of the project use."""
    modules: list[OsString] = []
    """The pip requirements that the configure step and the code generators import."""
    programs: dict[OsString, OsString] = {}
    """The programs that configure and the generators run, each with its pip requirement or ""."""
    mirrors: _StringLists = {}
    """Alternative URLs for a dependency, by its upstream URL."""
    unneeded: list[OsString] = []
    """Globs for the paths and URLs of dependencies that supply no headers."""
    needed_with: _StringLists = {}
    """For a cache variable, globs for the dependencies that are needed only if it is true."""
    headers: _StringLists = {}
    """By the name of an ExternalProject, the shell commands that install its headers."""
    flags: _StringLists = {}
    """For a glob, the compiler flags to add to the sources that match it."""
    bazel_options: _StringLists | None = msgspec.field(name="bazel", default=None)
    """The `targets` and `flags` of a project that Bazel builds."""
    ignore_edits: list[OsString] = msgspec.field(name="skimmed", default_factory=list)
    """Globs for files that the configure step reads, but whose edits do not make it run again."""


class _ProfileVendor(msgspec.Struct):
    cindex: _ProfileOptions = msgspec.field(default_factory=_ProfileOptions)


class _ProfileFile(msgspec.Struct, rename="camel"):
    configure_presets: list[PresetEntry] = []
    include: list[str] = []
    vendor: _ProfileVendor = msgspec.field(default_factory=_ProfileVendor)


class Profile(_ProfileOptions):
    path: Path
    presets: list[Preset]

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def bazel(self) -> dict[str, list[str]]:
        return self.bazel_options or {}

    @property
    def uses_python(self) -> bool:
        has_macro = "${python" in str(self.presets)  # ${python}, ${pythonInclude} and the like.
        return bool(self.modules) or any(self.programs.values()) or has_macro

    def unneeded_dependencies(self, variables: dict[str, str]) -> list[str]:
        """Globs for the dependencies that a configure with these cache variables does not need."""
        enabled = [name for name in self.needed_with if is_true(variables.get(name, ""))]
        needed = {glob for name in enabled for glob in self.needed_with[name]}
        optional = {glob for globs in self.needed_with.values() for glob in globs}
        return [*self.unneeded, *sorted(optional - needed)]

    def unmatched_paths(self, root: Path) -> list[str]:
        """The paths under `recognise` that are absent from the checkout, or have other content."""
        return [
            name for name, text in self.recognise.items() if not _file_matches(root / name, text)
        ]


def choose_profile(context: Context) -> Profile | None:
    """The profile that --project names, or else the first profile that recognises the checkout."""
    root, name = context.workspace.root, context.settings.project
    if name == NO_PROFILE:
        return None
    in_checkout = _list_profiles(root / PROFILE_DIRECTORY_NAME)
    shipped = _list_profiles(shipped_directory())
    if name:
        profile = read_profile(_find_by_name(name, root, shipped | in_checkout))
        if unmatched := profile.unmatched_paths(root):
            context.report.warn(
                f"the profile {profile.name} may not fit this checkout, because it expects "
                f"another {unmatched[0]}. `--project none` builds without a profile"
            )
        return profile
    # The checkout's cmake_presets/ may also hold presets files that are not meant for cindex.
    candidates = [path for path in in_checkout.values() if _file_matches(path, '"cindex"')]
    similar = []
    for profile in map(read_profile, [*candidates, *shipped.values()]):
        if not (unmatched := profile.unmatched_paths(root)):
            return profile
        if len(profile.recognise) > 1 and all((root / each).exists() for each in profile.recognise):
            similar.append((profile.name, unmatched[0]))
    for name, path in similar:
        context.report.warn(
            f"this checkout resembles {name}, but that profile does not recognise its {path}, so "
            f"it is not used. Choose with `--project {name}` or `--project none`"
        )
    return None


def read_profile(path: Path) -> Profile:
    try:
        return _parse_profile(path)
    except OSError as error:
        problem = error.strerror
    except JSONDecodeError as error:
        problem = f"it is not JSON: {error}"
    except ValueError as error:
        problem = str(error)
    raise CindexError(
        f"The profile {path} cannot be used: {problem}.",
        "Correct the profile; docs/profiles.md describes the format.",
    )


def _parse_profile(path: Path) -> Profile:
    file = parse_json(decode_text(path.read_bytes()), _ProfileFile)
    options = file.vendor.cindex
    if options.version != _FORMAT_VERSION:
        raise ValueError(f"it has version {options.version}, and cindex reads {_FORMAT_VERSION}")
    if file.include:
        raise ValueError("a profile is a single file, and does not support `include`")
    for pattern in options.recognise.values():
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"`{pattern}` is not a regular expression: {error}") from error
    is_bazel_only = options.bazel_options is not None and not file.configure_presets
    presets = [] if is_bazel_only else resolve_presets(file.configure_presets)
    return Profile(path, presets, **msgspec.structs.asdict(options))


def _list_profiles(directory: Path) -> dict[str, Path]:
    return {path.stem.lower(): path for path in sorted(directory.glob("*.json"))}


def _find_by_name(name: str, root: Path, known: dict[str, Path]) -> Path:
    if name.endswith(".json"):
        return root / name
    if name.lower() in known:
        return known[name.lower()]
    from difflib import get_close_matches

    hint = "".join(f" Did you mean {close}?" for close in get_close_matches(name.lower(), known, 1))
    raise CindexError(
        f"There is no profile named {name}.{hint}",
        f"Give --project one of {', '.join(sorted(known))} or {NO_PROFILE}, "
        f"or write {PROFILE_DIRECTORY_NAME}/{name}.json in the checkout.",
    )


def _file_matches(path: Path, pattern: str) -> bool:
    """Whether the file's text matches `pattern`. An empty pattern only needs the path to exist."""
    if not pattern:
        return os.path.exists(path)
    try:
        return bool(re.search(pattern, decode_text(path.read_bytes()), re.MULTILINE))
    except OSError:
        return False
