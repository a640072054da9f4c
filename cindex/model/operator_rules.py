"""The format of `cmake_presets/operators/*.json`, which docs/operator-rules.md describes.

These files say how a framework or a binding library links Python names, operators and kernels.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Literal

import msgspec

from cindex.model.links import Link, LinkRole

_PLACEHOLDER = re.compile(r"\{(\w+)(:snake|\?)?\}")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])")

Values = Mapping[str, str]


class _Rule(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    pass


class LinkTemplate(_Rule):
    """In each text, `{name}` stands for the value with that name. See `fill`."""

    sources: list[str] = msgspec.field(name="from")
    role: LinkRole
    target: str = msgspec.field(name="to", default="")
    backend: str = ""
    data_type: str = ""
    conditions: dict[str, str] = msgspec.field(name="if", default_factory=dict)
    """A regular expression that each of these values must match. An absent value is empty."""
    each: str = ""
    """In a schema, the value for each item of which there is a link."""

    def value_names(self) -> set[str]:
        texts = " ".join([*self.sources, self.target, self.backend, self.data_type])
        return {name for name, _ in _PLACEHOLDER.findall(texts)} | {*self.conditions, self.each}

    def links(self, values: Values, line: int, column: int) -> Iterator[Link]:
        if all(re.fullmatch(text, values.get(name, "")) for name, text in self.conditions.items()):
            rest = [fill(each, values) for each in (self.target, self.backend, self.data_type)]
            for source in filter(None, (fill(each, values) for each in self.sources)):
                yield Link(line, column, source, self.role, *rest)


class _Value(_Rule):
    matches: str = ""
    """A regular expression. Its first group replaces the text that was read."""
    default: str = ""

    def items_in(self, text: str) -> list[str]:
        if not self.matches:
            return [text] if text else []
        return [each[min(each.re.groups, 1)] or "" for each in re.finditer(self.matches, text)]


class CodeValue(_Value):
    read: Literal["text", "name", "function", "method", "type", "scope"] = "text"
    arguments: list[int | str] = []
    """Positions, names of fields, `receiver`, `callee` or `declaration`. The first that gives a
    value is used."""
    call: str = ""
    """Another function whose call, in the same declaration, is read instead."""
    methods: list[str] = []
    template_argument: int = 0


class RegistrationRule(_Rule):
    match: list[str]
    """The functions that are called, or the classes whose initializers or static members count."""
    values: dict[str, CodeValue]
    links: list[LinkTemplate] = []
    scope: str = ""
    """The scope that the call returns."""


class SchemaValue(_Value):
    key: str = ""
    """Dotted paths in an entry, separated by `|`, or `$file` for the path of the file."""
    keys_as: str = ""
    """If the path leads to a mapping, the name of the value that gets its comma-separated keys."""


class SchemaRule(_Rule):
    files: list[str]
    values: dict[str, SchemaValue]
    links: list[LinkTemplate]


class TextRule(_Rule):
    names: list[str]
    """The unindexed code must have a name that starts with one of these."""
    matches: str
    """A regular expression whose named groups are the values."""
    links: list[LinkTemplate]
    after: str = ""
    """The last earlier match of this one supplies the values that are still absent."""
    suffixes: list[str] = []


class WrapperRule(_Rule):
    """A generated function that is registered in place of the functions that it calls."""

    name: str
    callees: dict[Literal["kernel", "infer"], str]


class OperatorRules(_Rule):
    version: object = 1
    registrations: list[RegistrationRule] = []
    scope_types: list[str] = []
    scopes: dict[str, str] = {}
    schemas: list[SchemaRule] = []
    text: list[TextRule] = []
    wrappers: list[WrapperRule] = []
    dispatch_namespaces: list[str] = []
    entry_points: list[str] = []
    main_backends: list[str] = []
    composite_backends: list[str] = []
    hidden_backends: list[str] = []
    backend_aliases: dict[str, list[str]] = {}
    packages: list[str] = []
    attributes_from: dict[str, list[str]] = {}
    tensor_classes: list[str] = []
    method_aliases: dict[str, list[str]] = {}
    python_wrappers: list[str] = []
    loaders: list[str] = []

    def regular_expressions(self) -> Iterator[str]:
        yield from (*self.scopes, *self.entry_points)
        yield from (*self.composite_backends, *self.hidden_backends)
        for wrapper in self.wrappers:
            yield from (wrapper.name, *wrapper.callees.values())
        for text in self.text:
            yield from (text.matches, text.after)
        with_values: list[RegistrationRule | SchemaRule] = [*self.registrations, *self.schemas]
        for rule in with_values:
            yield from (value.matches for value in rule.values.values())
        with_links: list[RegistrationRule | SchemaRule | TextRule] = [*with_values, *self.text]
        for each in with_links:
            yield from (text for link in each.links for text in link.conditions.values())


def fill(template: str, values: Values) -> str:
    """Replaces `{name}`, `{name:snake}` and `{name?}`. Only the last may be without a value:
    otherwise the result is empty."""
    if not all(values.get(name) or how == "?" for name, how in _PLACEHOLDER.findall(template)):
        return ""
    return _PLACEHOLDER.sub(lambda found: _format(values.get(found[1], ""), found[2]), template)


def _format(value: str, how: str | None) -> str:
    return _WORD_START.sub("_", value).replace(">", "_").lower() if how == ":snake" else value
