"""The flags of the last build, which later commands reuse.

They lie in the checkout, where an archive or a commit could have put them. So they are signed
with a key of the user's, and unsigned ones may name no program.
"""

import hmac
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from cindex.base.errors import CindexError
from cindex.base.files import atomic_replacement, is_within, user_directory, write_if_changed
from cindex.base.report import Reporter
from cindex.workspace.checkout import Workspace
from cindex.workspace.settings import OPTIONS

_VERSION = 1
_TYPES = {"switch": bool, "number": int, "list": list, "table": dict}


def save(workspace: Workspace, flags: dict[str, Any], in_file: dict[str, Any]) -> None:
    """`in_file` is what `cindex.toml` says now, so that a later edit there can win."""
    record = {
        "version": _VERSION,
        "root": str(workspace.root),
        "flags": flags,
        "in_file": {name: in_file[name] for name in flags if name in in_file},
        "signature": _signature(flags) if _programs(flags) else None,
    }
    write_if_changed(_path(workspace), json.dumps(record, indent=2).encode())


def load(workspace: Workspace, in_file: dict[str, Any], report: Reporter) -> dict[str, Any]:
    path = _path(workspace)
    if not path.exists():
        return {}
    try:
        record = json.loads(path.read_bytes())
        if record["version"] > _VERSION:
            raise CindexError(
                f"{path} is from a newer cindex.", "Upgrade cindex, or build with --reset."
            )
        flags = {n: v for n, v in record["flags"].items() if n in OPTIONS and _fits(n, v)}
        if _programs(flags) and not _is_signed(record):
            for name in _programs(flags):
                report.warn(f"{OPTIONS[name].flags[-1]} in {path} is not yours, and is ignored")
                del flags[name]
        flags = _unedited(flags, record["in_file"], in_file)
        return {n: _moved(v, record["root"], str(workspace.root)) for n, v in flags.items()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        report.warn(f"{path} is damaged, so the flags of the last build are forgotten")
        return {}


def _unedited(flags: dict[str, Any], then: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
    """Drop the flags, and the keys of tables, that have been edited in `cindex.toml` since."""
    kept = {}
    for name, value in flags.items():
        if isinstance(value, dict):
            kept[name] = _unedited(value, then.get(name, {}), now.get(name, {}))
        elif then.get(name) == now.get(name):
            kept[name] = value
    return kept


def _moved(value: Any, old_root: str, root: str) -> Any:
    """Paths inside the checkout follow it when it is moved or copied."""
    if isinstance(value, list):
        return [_moved(each, old_root, root) for each in value]
    if isinstance(value, dict):
        return {key: _moved(each, old_root, root) for key, each in value.items()}
    if isinstance(value, str) and is_within(value, old_root):
        return root + value.removeprefix(old_root)
    return value


def _fits(name: str, value: object) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return (
        isinstance(value, _TYPES.get(OPTIONS[name].shape, str | None))
        and all(isinstance(item, str) for item in items)
        and not (type(value) is int and value < 1)
    )


def _programs(flags: dict[str, Any]) -> list[str]:
    return [name for name in flags if OPTIONS[name].names_program]


def _is_signed(record: dict[str, Any]) -> bool:
    signature = _signature(record["flags"])
    return signature is not None and hmac.compare_digest(signature, str(record["signature"]))


def _signature(flags: dict[str, Any]) -> str | None:
    key = user_directory("XDG_STATE_HOME", ".local/state") / "key"
    with suppress(OSError):  # With no home to write to, such flags are just not remembered.
        if not key.exists():
            with atomic_replacement(key) as temporary:
                temporary.touch(mode=0o600)
                temporary.write_bytes(os.urandom(32))
        return hmac.digest(key.read_bytes(), json.dumps(flags).encode(), "sha256").hex()
    return None


def _path(workspace: Workspace) -> Path:
    return workspace.state / "remembered.json"
