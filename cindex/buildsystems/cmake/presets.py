"""Reading a CMake presets file, as far as a profile needs it."""

import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from cindex.base.errors import CindexError
from cindex.base.files import decode_text
from cindex.base.shapes import is_text

Value = TypeVar("Value")

_MACRO = re.compile(r"\$(env|penv|)\{([^{}]*)\}")
_KINDS: dict[type, str] = {dict: "an object", list: "a list", str: "a string"}


@dataclass(frozen=True)
class Preset:
    """A configure preset with all that it inherits. Its macros are not yet expanded."""

    name: str
    variables: dict[str, str]
    environment: dict[str, str]


class PresetsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            document = json.loads(decode_text(path.read_bytes()))
        except OSError as error:
            self.reject(error.strerror or "it cannot be read")
        except (ValueError, RecursionError) as error:
            self.reject(f"it is not JSON: {error}")
        self.document = self.expect(document, dict, "the file")

    def reject(self, fault: str) -> NoReturn:
        raise CindexError(
            f"The profile {self.path} cannot be used: {fault}.",
            "Correct it; docs/profiles.md describes the format.",
        )

    def expect(self, value: object, kind: type[Value], what: str) -> Value:
        if not isinstance(value, kind):
            self.reject(f"{what} must be {_KINDS[kind]}")
        for text in value if isinstance(value, dict) else [value]:
            if isinstance(text, str) and not is_text(text):
                self.reject(f"{text!a} holds a character that no program can be given")
        return value

    def strings(self, value: object, what: str) -> list[str]:
        return [
            self.expect(each, str, f"each of {what}") for each in self.expect(value, list, what)
        ]

    def table(self, value: object, what: str) -> dict[str, str]:
        pairs = self.expect(value, dict, what).items()
        return {key: self.expect(each, str, f"{key} in {what}") for key, each in pairs}

    def vendor(self, holder: dict[str, Any]) -> dict[str, Any]:
        """Our part of the file's or of a preset's `vendor` object."""
        vendors = self.expect(holder.get("vendor", {}), dict, "vendor")
        return self.expect(vendors.get("cindex", {}), dict, "vendor.cindex")

    def presets(self) -> list[Preset]:
        """Those that aren't hidden, in order."""
        if self.document.get("include"):
            self.reject("a profile is one file, and takes no `include`")
        listed = self.expect(self.document.get("configurePresets"), list, "configurePresets")
        listed = [self.expect(each, dict, "each of configurePresets") for each in listed]
        by_name = {self.expect(each.get("name"), str, "a preset's name"): each for each in listed}
        visible = [name for name, preset in by_name.items() if not preset.get("hidden")]
        if not visible:
            self.reject("it has no configure preset that isn't hidden")
        return [self._flatten(name, self._lineage(name, by_name, ())) for name in visible]

    def _lineage(
        self, name: str, by_name: dict[str, Any], heirs: tuple[str, ...]
    ) -> list[dict[str, Any]]:
        """A preset and its ancestors, the one that wins last."""
        if name not in by_name or name in heirs:
            self.reject(f"{heirs[-1]} inherits {name}, which is missing or inherits from it")
        parents = by_name[name].get("inherits", [])
        parents = [parents] if isinstance(parents, str) else self.strings(parents, "inherits")
        lines = [self._lineage(parent, by_name, (*heirs, name)) for parent in reversed(parents)]
        return [*(ancestor for line in lines for ancestor in line), by_name[name]]

    def _flatten(self, name: str, lineage: list[dict[str, Any]]) -> Preset:
        variables: dict[str, object] = {}
        environment: dict[str, object] = {}
        for preset in lineage:
            if "toolchainFile" in preset:
                variables["CMAKE_TOOLCHAIN_FILE"] = preset["toolchainFile"]
            for holder in (preset, self.vendor(preset)):
                variables |= self.expect(holder.get("cacheVariables", {}), dict, "cacheVariables")
                environment |= self.expect(holder.get("environment", {}), dict, "environment")
        return Preset(name, self._texts(variables), self._texts(environment))

    def _texts(self, values: dict[str, object]) -> dict[str, str]:
        texts = {}
        for key, given in values.items():
            value = given.get("value") if isinstance(given, dict) else given
            if isinstance(value, bool):
                texts[key] = "ON" if value else "OFF"
            elif value is not None:  # null withdraws what a parent set.
                texts[key] = self.expect(value, str, key)
        return texts


def expand(text: str, macro: Callable[[str], str], environment: Mapping[str, str]) -> str:
    """Replace `${name}`, `$env{NAME}` and `$penv{NAME}`."""

    def value(match: re.Match[str]) -> str:
        return environment.get(match[2], "") if match[1] else macro(match[2])

    return _MACRO.sub(value, text)


def standard_macros(source: Path, file: Path, preset: Preset) -> dict[str, str]:
    return {
        "sourceDir": str(source),
        "sourceParentDir": str(source.parent),
        "sourceDirName": source.name,
        "fileDir": str(file.parent),
        "presetName": preset.name,
        "hostSystemName": os.uname().sysname,
        "generator": "Ninja",
        "dollar": "$",
        "pathListSep": ":",
    }
