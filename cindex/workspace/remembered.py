"""Stores the flags of the last build in `.cindex/remembered.json`, for later commands to reuse.

A named configuration has a file of its own, but the flags that all share stay in that one.

An archive or a commit could have put a file into the checkout. So a flag that names a program
is used only if the file is signed with a key from the user's home directory.
"""

import hmac
import json
import os
from contextlib import suppress
from typing import Annotated, Any

import msgspec

from cindex.base.files import atomic_replacement, is_within, user_directory
from cindex.base.report import Reporter
from cindex.base.state_files import OsString, read_state_file, write_state_file
from cindex.workspace.checkout import DEFAULT_CONFIGURATION, Workspace
from cindex.workspace.settings import SETTING_SPECS, SettingKind, SettingValues

_FILE_NAME = "remembered.json"
_STORED_NAMES = {name: spec.stored_name or name for name, spec in SETTING_SPECS.items()}
_STORED_TYPES: dict[SettingKind, Any] = {
    "boolean": bool,
    "number": Annotated[int, msgspec.Meta(ge=1)],
    "text": OsString | None,
    "path": OsString | None,
    "list": list[OsString],
    "table": dict[OsString, OsString],
}


class _RememberedFile(msgspec.Struct):
    root: str
    """Where the checkout was when the file was written."""
    flags: dict[str, Any]
    toml_values: dict[str, Any] = msgspec.field(name="in_file")
    """What `cindex.toml` said of the same settings, so that a later edit can be noticed."""
    signature: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]*$")] | None = None


def save_flags(
    workspace: Workspace, flags: SettingValues, toml_values: SettingValues, report: Reporter
) -> None:
    if workspace.configuration != DEFAULT_CONFIGURATION:
        default = workspace.with_configuration(DEFAULT_CONFIGURATION)
        its_own = _without_shared(_load_file(default, toml_values, report))
        _save_file(default, its_own | shared_flags(flags), toml_values)
        flags = _without_shared(flags)
    _save_file(workspace, flags, toml_values)


def load_flags(workspace: Workspace, toml_values: SettingValues, report: Reporter) -> SettingValues:
    """The remembered flags, except those whose key in `cindex.toml` has been edited since."""
    flags = _load_file(workspace, toml_values, report)
    if workspace.configuration != DEFAULT_CONFIGURATION:
        default = workspace.with_configuration(DEFAULT_CONFIGURATION)
        flags |= shared_flags(_load_file(default, toml_values, report))
    return flags


def shared_flags(flags: SettingValues) -> SettingValues:
    return {name: value for name, value in flags.items() if SETTING_SPECS[name].is_shared}


def _without_shared(flags: SettingValues) -> SettingValues:
    return {name: value for name, value in flags.items() if not SETTING_SPECS[name].is_shared}


def _save_file(workspace: Workspace, flags: SettingValues, toml_values: SettingValues) -> None:
    stored_flags = {_STORED_NAMES[name]: value for name, value in flags.items()}
    record = _RememberedFile(
        root=str(workspace.root),
        flags=stored_flags,
        toml_values={_STORED_NAMES[n]: value for n, value in toml_values.items() if n in flags},
        signature=_sign(stored_flags) if _flags_naming_programs(flags) else None,
    )
    write_state_file(workspace.configuration_state / _FILE_NAME, record)


def _load_file(workspace: Workspace, toml_values: SettingValues, report: Reporter) -> SettingValues:
    path = workspace.configuration_state / _FILE_NAME
    record = read_state_file(path, _RememberedFile)
    if not record:
        if path.exists():
            report.warn(f"{path} is damaged, so the flags of the last build are forgotten")
        return {}
    flags = _valid_settings(record.flags)
    if _flags_naming_programs(flags) and not _has_valid_signature(record):
        for name in _flags_naming_programs(flags):
            report.warn(f"{SETTING_SPECS[name].flags[-1]} in {path} is not yours, and is ignored")
            del flags[name]
    flags = _without_edited(flags, _valid_settings(record.toml_values), toml_values)
    return {n: _relocate(value, record.root, str(workspace.root)) for n, value in flags.items()}


def _valid_settings(stored: dict[str, Any]) -> SettingValues:
    """Leaves out unknown names, and values of the wrong type."""
    values = {}
    for name, stored_name in _STORED_NAMES.items():
        with suppress(KeyError, ValueError):
            expected_type = _STORED_TYPES[SETTING_SPECS[name].kind]
            values[name] = msgspec.convert(stored[stored_name], expected_type)
    return values


def _without_edited(
    flags: SettingValues, old_toml: SettingValues, new_toml: SettingValues
) -> SettingValues:
    """Drops each flag, and each key of a table, whose value in `cindex.toml` has changed."""
    kept = {}
    for name, value in flags.items():
        if isinstance(value, dict):
            kept[name] = _without_edited(value, old_toml.get(name, {}), new_toml.get(name, {}))
        elif old_toml.get(name) == new_toml.get(name):
            kept[name] = value
    return kept


def _relocate(value: Any, old_root: str, new_root: str) -> Any:
    """Rewrites the paths inside a checkout that has been moved or copied."""
    if isinstance(value, list):
        return [_relocate(item, old_root, new_root) for item in value]
    if isinstance(value, dict):
        return {key: _relocate(item, old_root, new_root) for key, item in value.items()}
    if isinstance(value, str) and is_within(value, old_root):
        return new_root + value.removeprefix(old_root)
    return value


def _flags_naming_programs(flags: SettingValues) -> list[str]:
    return [name for name in flags if SETTING_SPECS[name].can_run_code]


def _has_valid_signature(record: _RememberedFile) -> bool:
    expected = _sign(record.flags)
    return expected is not None and hmac.compare_digest(expected, record.signature or "")


def _sign(stored_flags: dict[str, Any]) -> str | None:
    """The flags' HMAC. None without a usable key: flags that name programs are then forgotten."""
    key = user_directory("XDG_STATE_HOME", ".local/state") / "key"
    with suppress(OSError):
        if not key.exists():
            with atomic_replacement(key) as temporary:
                temporary.touch(mode=0o600)
                temporary.write_bytes(os.urandom(32))
        return hmac.digest(key.read_bytes(), json.dumps(stored_flags).encode(), "sha256").hex()
    return None
