"""Reads, validates and merges the settings from all their sources.

From lowest to highest priority, the sources are: the user's own `cindex.toml`, the checkout's
`cindex.toml`, the remembered flags of earlier builds, and the command line.
"""

import difflib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cindex.base.errors import CindexError
from cindex.base.files import decode_text, user_directory
from cindex.base.report import Reporter
from cindex.workspace.checkout import DEFAULT_CONFIGURATION, SETTINGS_FILE, Workspace
from cindex.workspace.remembered import load_flags, save_flags, shared_flags
from cindex.workspace.settings import SETTING_SPECS, Settings, SettingValues

_MAX_FILE_BYTES = 2**20
_SETTING_BY_KEY = {spec.key: name for name, spec in SETTING_SPECS.items()}
_RENAMED_KEYS = {"prefix-budget": "pch-budget"}
_EXPECTED_VALUES = {
    "boolean": "true or false",
    "number": "a whole number above 0",
    "text": "a string",
    "path": "a string",
    "list": "a list of strings",
    "table": 'a table, or a list of "KEY=VALUE" strings',
}


class SettingsSources:
    """The settings of one command. `reset` ignores the remembered flags."""

    def __init__(
        self, workspace: Workspace, flags: SettingValues, report: Reporter, reset: bool = False
    ) -> None:
        self._workspace, self._report = workspace, report
        new_flags = {
            name: _validate(name, value, Path.cwd(), SETTING_SPECS[name].flags[-1])
            for name, value in flags.items()
        }
        self._user_values = _read_settings_file(user_settings_file(), report)
        self._checkout_values = _without_program_settings(
            _read_settings_file(workspace.root / SETTINGS_FILE, report), report
        )
        is_named = workspace.configuration != DEFAULT_CONFIGURATION
        self._old_flags: SettingValues = {}
        if is_named or not reset:
            self._old_flags = load_flags(workspace, self._checkout_values, report)
        if reset:
            self._old_flags = shared_flags(self._old_flags)
        if is_named:  # The build directory that a file names is the default configuration's.
            for values in (self._user_values, self._checkout_values):
                values.pop("build_dir", None)
        self._flags = _merge(self._old_flags, new_flags)

    @property
    def settings(self) -> Settings:
        values = _merge(self._user_values, self._checkout_values, self._flags)
        tuples: SettingValues = {n: tuple(v) for n, v in values.items() if isinstance(v, list)}
        return Settings(**values | tuples)

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Saves the flags for later commands. An error undoes that, so a typo is not remembered."""
        flags = {n: value for n, value in self._flags.items() if SETTING_SPECS[n].remembered}
        save_flags(self._workspace, flags, self._checkout_values, self._report)
        try:
            yield
        except CindexError:
            save_flags(self._workspace, self._old_flags, self._checkout_values, self._report)
            raise

    def forget_own_flags(self) -> None:
        """Keeps only the remembered flags that all configurations share."""
        flags = shared_flags(self._old_flags)
        save_flags(self._workspace, flags, self._checkout_values, self._report)


def user_settings_file() -> Path:
    return user_directory("XDG_CONFIG_HOME", ".config") / SETTINGS_FILE


def _merge(*sources: SettingValues) -> SettingValues:
    """Later sources win. Tables merge key by key, and an empty string restores the default."""
    merged: SettingValues = {}
    for source in sources:
        for name, value in source.items():
            if SETTING_SPECS[name].kind == "table":
                merged[name] = {**merged.get(name, {}), **value}
            else:
                merged[name] = None if value == "" else value
    return merged


def _without_program_settings(values: SettingValues, report: Reporter) -> SettingValues:
    programs = [name for name in values if SETTING_SPECS[name].can_run_code]
    for name in programs:
        spec = SETTING_SPECS[name]
        report.warn(
            f"`{spec.key}` in {SETTINGS_FILE} is ignored, as a checkout may not name a"
            f" program to run. Give {spec.flags[-1]}, or set it in {user_settings_file()}"
        )
    return {name: value for name, value in values.items() if name not in programs}


def _read_settings_file(path: Path, report: Reporter) -> SettingValues:
    values = {}
    for key, value in _read_toml(path).items():
        dashed = key.replace("_", "-")
        if name := _SETTING_BY_KEY.get(_RENAMED_KEYS.get(dashed, dashed)):
            values[name] = _validate(name, value, path.parent, f"{path}: `{key}`")
        else:
            close = difflib.get_close_matches(key, _SETTING_BY_KEY, n=1)
            hint = f"Did you mean `{close[0]}`?" if close else "`cindex build --help` lists them."
            report.warn(f"{path}: `{key}` is not a setting, and is ignored. {hint}")
    return values


def _read_toml(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    import tomli

    if not path.is_file() or path.stat().st_size > _MAX_FILE_BYTES:
        raise CindexError(f"{path} is not a file of at most 1 MB.", "Correct or remove it.")
    try:
        return tomli.loads(decode_text(path.read_bytes()).replace("\r\n", "\n").replace("\r", "\n"))
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise CindexError(f"{path} is not valid TOML: {error}", "Correct the file.") from error


def _validate(name: str, value: object, base: Path, origin: str) -> object:
    """Returns the value in its normal form, with relative paths resolved against `base`.

    `origin` is the flag, or the file and key, to name in an error.
    """
    spec = SETTING_SPECS[name]
    if isinstance(value, str) and spec.kind in ("list", "table"):
        value = [value]
    is_string_list = isinstance(value, list) and all(_is_string(item) for item in value)
    match spec.kind, value:
        case "boolean", bool():
            return value
        case "number", int() if value > 0 and not isinstance(value, bool):
            return value
        case "text", str() if _is_string(value):
            return value
        case "path", str() if _is_string(value):
            is_command = spec.can_run_code and "/" not in value and not (base / value).is_file()
            return value if is_command or not value else _absolute(value, base)
        case "list", list() if is_string_list and name == "mirror":  # URLs or directories.
            return [item if ":" in item else _absolute(item, base) for item in value if item]
        case "list", list() if is_string_list:
            return [item for item in value if item]
        case "table", list() if is_string_list and all(item.find("=") > 0 for item in value):
            return _normalize_table(name, dict(item.split("=", 1) for item in value), base)
        case "table", dict() if all(isinstance(v, int) or _is_string(v) for v in value.values()):
            return _normalize_table(name, value, base)
    is_table_flag = spec.kind == "table" and origin.startswith("-")
    expected = spec.metavar if is_table_flag else _EXPECTED_VALUES[spec.kind]
    raise CindexError(f"{origin} cannot be {value!r}.", f"Give {expected}.")


def _normalize_table(name: str, table: Mapping[str, object], base: Path) -> dict[str, str]:
    strings = {key: _cmake_string(value) for key, value in table.items()}
    if name == "path_map":
        return {remote: _absolute(local, base) for remote, local in strings.items()}
    return strings


def _cmake_string(value: object) -> str:
    if isinstance(value, bool):
        return "ON" if value else "OFF"
    return str(value)


def _is_string(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value


def _absolute(path: str, base: Path) -> str:
    return os.path.normpath(base / os.path.expanduser(path))
