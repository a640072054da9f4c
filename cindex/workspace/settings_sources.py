"""Where settings come from. Later sources win: the user's file, `cindex.toml`, remembered flags,
and the command line."""

import difflib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cindex.base.errors import CindexError
from cindex.base.files import decode_text, user_directory
from cindex.base.report import Reporter
from cindex.workspace import remembered
from cindex.workspace.checkout import SETTINGS_FILE, Workspace
from cindex.workspace.settings import OPTIONS, Option, Settings

Values = dict[str, Any]
"""Some of the fields of `Settings`, by name."""

_LARGEST_FILE = 2**20
_FIELD_OF_KEY = {option.key: name for name, option in OPTIONS.items()}
_EXPECTED = {
    "switch": "true or false",
    "number": "a whole number above 0",
    "text": "a string",
    "path": "a string",
    "list": "a list of strings",
    "table": 'a table, or a list of "KEY=VALUE" strings',
}


class SettingsSources:
    def __init__(
        self, workspace: Workspace, given: Values, report: Reporter, reset: bool = False
    ) -> None:
        self._workspace = workspace
        self._given = {
            name: _checked(OPTIONS[name], value, Path.cwd(), OPTIONS[name].flags[-1])
            for name, value in given.items()
        }
        self._users = _read_file(users_settings_file(), report)
        self._checkouts = _without_programs(
            _read_file(workspace.root / SETTINGS_FILE, report), report
        )
        self._earlier = {} if reset else remembered.load(workspace, self._checkouts, report)
        self._flags = _merged(self._earlier, self._given)

    @property
    def settings(self) -> Settings:
        values = _merged(self._users, self._checkouts, self._flags)
        lists: Values = {name: tuple(v) for name, v in values.items() if isinstance(v, list)}
        return Settings(**values | lists)

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Keep the flags for later commands, unless the block fails: one may be mistyped."""
        flags = {name: value for name, value in self._flags.items() if OPTIONS[name].remembered}
        remembered.save(self._workspace, flags, self._checkouts)
        try:
            yield
        except CindexError:
            remembered.save(self._workspace, self._earlier, self._checkouts)
            raise


def users_settings_file() -> Path:
    return user_directory("XDG_CONFIG_HOME", ".config") / SETTINGS_FILE


def _merged(*sources: Values) -> Values:
    """Tables add up key by key. An empty string takes a setting back to its default."""
    merged: Values = {}
    for source in sources:
        for name, value in source.items():
            if OPTIONS[name].shape == "table":
                merged[name] = {**merged.get(name, {}), **value}
            elif value == "":
                merged[name] = None
            else:
                merged[name] = value
    return merged


def _without_programs(values: Values, report: Reporter) -> Values:
    for name in [name for name in values if OPTIONS[name].names_program]:
        del values[name]
        report.warn(
            f"`{OPTIONS[name].key}` in {SETTINGS_FILE} is ignored, as a checkout may not name a"
            f" program to run. Give {OPTIONS[name].flags[-1]}, or set it in {users_settings_file()}"
        )
    return values


def _read_file(path: Path, report: Reporter) -> Values:
    values = {}
    for key, value in _read_toml(path).items():
        if name := _FIELD_OF_KEY.get(key.replace("_", "-")):
            values[name] = _checked(OPTIONS[name], value, path.parent, f"{path}: `{key}`")
        else:
            close = difflib.get_close_matches(key, _FIELD_OF_KEY, n=1)
            hint = f"Did you mean `{close[0]}`?" if close else "`cindex build --help` lists them."
            report.warn(f"{path}: `{key}` is not a setting, and is ignored. {hint}")
    return values


def _read_toml(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    import tomli

    if not path.is_file() or path.stat().st_size > _LARGEST_FILE:
        raise CindexError(f"{path} is not a file of at most 1 MB.", "Correct or remove it.")
    try:
        return tomli.loads(decode_text(path.read_bytes()).replace("\r\n", "\n").replace("\r", "\n"))
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise CindexError(f"{path} is not valid TOML: {error}", "Correct that place.") from error


def _checked(option: Option, value: object, base: Path, where: str) -> object:
    """The value in the form that `Settings` holds, with relative paths taken from `base`."""
    if isinstance(value, str) and option.shape in ("list", "table"):
        value = [value]
    strings = isinstance(value, list) and all(_is_text(each) for each in value)
    match option.shape, value:
        case "switch", bool():
            return value
        case "number", int() if value > 0 and not isinstance(value, bool):
            return value
        case "text", str() if _is_text(value):
            return value
        case "path", str() if _is_text(value):
            is_program = option.names_program and "/" not in value and not (base / value).is_file()
            return value if is_program or not value else _absolute(value, base)
        case "list", list() if strings:
            directories = option.metavar == "DIR_OR_URL"
            return [_absolute(v, base) if directories and ":" not in v else v for v in value if v]
        case "table", list() if strings and all(each.find("=") > 0 for each in value):
            return _table(option, dict(each.split("=", 1) for each in value), base)
        case "table", dict() if all(isinstance(v, int) or _is_text(v) for v in value.values()):
            return _table(option, value, base)
    form = option.metavar if option.shape == "table" and where.startswith("-") else None
    raise CindexError(f"{where} cannot be {value!r}.", f"Give {form or _EXPECTED[option.shape]}.")


def _table(option: Option, table: Mapping[str, object], base: Path) -> dict[str, str]:
    texts = {k: ("OFF", "ON")[v] if isinstance(v, bool) else str(v) for k, v in table.items()}
    if option.metavar == "THERE=HERE":
        return {there: _absolute(here, base) for there, here in texts.items()}
    return texts


def _is_text(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value


def _absolute(path: str, base: Path) -> str:
    return os.path.normpath(base / os.path.expanduser(path))
