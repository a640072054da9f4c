"""Profiles: what a framework needs in order to be configured, as CMake presets files."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import cindex
from cindex.base.errors import CindexError
from cindex.base.files import decode_text
from cindex.buildsystems.cmake.build_directory import is_true
from cindex.buildsystems.cmake.presets import Preset, PresetsFile
from cindex.context import Context

DIRECTORY_NAME = "cmake_presets"
NO_PROFILE = "none"
_FORMAT = 1
_KEYS = (
    "version",
    "recognise",
    "cudaSwitch",
    "modules",
    "programs",
    "mirrors",
    "unneeded",
    "neededWith",
    "headers",
    "flags",
    "bazel",
    "skimmed",
)


@dataclass(frozen=True)
class Profile:
    path: Path
    presets: list[Preset]
    recognise: dict[str, str]
    """Files of the checkout, each with a pattern that it must hold."""
    cuda_switch: str | None
    """The variable that turns CUDA on, and so tells which presets need it."""
    modules: list[str]
    """What configure and the generators import, as pip requirements."""
    programs: dict[str, str]
    """What they run, each with the pip requirement that supplies it, if any does."""
    mirrors: dict[str, list[str]]
    """Other URLs for a dependency, by its upstream one."""
    unneeded: list[str]
    """Globs on the paths and URLs of dependencies that no header comes from."""
    needed_with: dict[str, list[str]]
    """More such globs, by the variable that makes them needed after all."""
    headers: dict[str, list[str]]
    """Shell commands that install an external project's headers, where nothing generic does."""
    flags: dict[str, list[str]]
    """Compiler options to add for the sources that match a glob."""
    bazel: dict[str, list[str]]
    """Its `targets` and `flags`, for a framework that Bazel builds."""
    skimmed: list[str]
    """Globs on files that configure reads, but whose edits are not worth a configure."""

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def uses_python(self) -> bool:
        return bool(self.modules) or any(self.programs.values()) or "${python" in str(self.presets)

    def unneeded_given(self, variables: dict[str, str]) -> list[str]:
        switched_on = [name for name in self.needed_with if is_true(variables.get(name, ""))]
        needed = {glob for name in switched_on for glob in self.needed_with[name]}
        optional = {glob for globs in self.needed_with.values() for glob in globs}
        return [*self.unneeded, *sorted(optional - needed)]

    def recognises(self, root: Path) -> bool:
        return all(_holds(root / name, pattern) for name, pattern in self.recognise.items())


def choose_profile(context: Context) -> Profile | None:
    """The one that --project names, else the one that recognises the checkout."""
    root, name = context.workspace.root, context.settings.project
    if name == NO_PROFILE:
        return None
    own, shipped = _files_in(root / DIRECTORY_NAME), _files_in(shipped_directory())
    if name:
        return read_profile(_named(name, root, shipped | own))
    for path in own.values():
        # A directory of this name may also hold presets that have nothing to do with us.
        if _holds(path, '"cindex"') and (profile := read_profile(path)).recognises(root):
            return profile
    profiles = map(read_profile, shipped.values())
    return next((each for each in profiles if each.recognises(root)), None)


def shipped_directory() -> Path:
    """Inside the package in a wheel, and beside it in a checkout of cindex."""
    package = Path(cindex.__file__).parent
    return (
        package / DIRECTORY_NAME
        if (package / DIRECTORY_NAME).is_dir()
        else package.parent / DIRECTORY_NAME
    )


def read_profile(path: Path) -> Profile:
    file = PresetsFile(path)
    ours = file.vendor(file.document)
    for key in ours.keys() - _KEYS:
        file.reject(f"vendor.cindex has no key `{key}`; it has {', '.join(_KEYS)}")
    if ours.get("version", _FORMAT) != _FORMAT:
        file.reject(f"it has version {ours['version']}, and this cindex reads version {_FORMAT}")

    def lists(key: str) -> dict[str, list[str]]:
        pairs = file.expect(ours.get(key, {}), dict, key).items()
        return {name: file.strings(each, f"{name} in {key}") for name, each in pairs}

    recognise = file.table(ours.get("recognise", {}), "recognise")
    for pattern in recognise.values():
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            file.reject(f"`{pattern}` in recognise is not a regular expression: {error}")
    return Profile(
        path,
        [] if "bazel" in ours and "configurePresets" not in file.document else file.presets(),
        recognise,
        cuda_switch=file.expect(ours.get("cudaSwitch", ""), str, "cudaSwitch") or None,
        modules=file.strings(ours.get("modules", []), "modules"),
        programs=file.table(ours.get("programs", {}), "programs"),
        mirrors=lists("mirrors"),
        unneeded=file.strings(ours.get("unneeded", []), "unneeded"),
        needed_with=lists("neededWith"),
        headers=lists("headers"),
        flags=lists("flags"),
        bazel=lists("bazel"),
        skimmed=file.strings(ours.get("skimmed", []), "skimmed"),
    )


def _files_in(directory: Path) -> dict[str, Path]:
    return {path.stem.lower(): path for path in sorted(directory.glob("*.json"))}


def _named(name: str, root: Path, known: dict[str, Path]) -> Path:
    if name.endswith(".json"):
        return root / name
    if name.lower() in known:
        return known[name.lower()]
    from difflib import get_close_matches

    guess = "".join(f" Did you mean {each}?" for each in get_close_matches(name.lower(), known, 1))
    raise CindexError(
        f"There is no profile named {name}.{guess}",
        f"Give --project one of {', '.join(sorted(known))} or {NO_PROFILE}, "
        f"or write {DIRECTORY_NAME}/{name}.json in the checkout.",
    )


def _holds(path: Path, pattern: str) -> bool:
    if not pattern:
        return os.path.exists(path)
    try:
        return bool(re.search(pattern, decode_text(path.read_bytes()), re.MULTILINE))
    except OSError:
        return False
