"""Applies a `SchemaRule` to a YAML file whose top level is a list of operators."""

from collections.abc import Iterator
from typing import NamedTuple

import yaml

from cindex.model.links import Link
from cindex.model.operator_rules import SchemaRule, SchemaValue

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # PyYAML may be built without libyaml.


class _Item(NamedTuple):
    values: dict[str, str]
    position: tuple[int, int]


def schema_links(content: bytes, relative_path: str, rule: SchemaRule) -> set[Link]:
    """Raises `ValueError` if the content is no YAML. Composing nodes constructs no objects."""
    try:
        document = yaml.compose(content, _Loader)
    except yaml.YAMLError as error:
        raise ValueError(
            " ".join(str(error).replace('in "<byte string>", ', "in ").split())
        ) from error
    if document and not isinstance(document, yaml.SequenceNode):
        raise ValueError("it is not a list of operators")
    entries = document.value if document else []
    return {link for entry in entries for link in _entry_links(entry, relative_path, rule)}


def _entry_links(entry: yaml.Node, relative_path: str, rule: SchemaRule) -> Iterator[Link]:
    items = {
        name: list(_items(entry, relative_path, name, value)) for name, value in rule.values.items()
    }
    values = {name: value.default for name, value in rule.values.items()}
    for found in filter(None, items.values()):
        values |= found[0].values
    whole = _Item({}, _position(entry))
    for template in rule.links:
        for item in items.get(template.each, []) if template.each else [whole]:
            yield from template.links(values | item.values, *item.position)


def _items(entry: yaml.Node, relative_path: str, name: str, value: SchemaValue) -> Iterator[_Item]:
    if value.key == "$file":
        yield from (_Item({name: each}, _position(entry)) for each in value.items_in(relative_path))
    for node in (each for path in value.key.split("|") for each in _nodes_at(entry, path)):
        if value.keys_as and isinstance(node, yaml.MappingNode):
            for keys, child in node.value:
                for key in _text(keys).split(","):
                    for each in value.items_in(_text(child)):
                        yield _Item({name: each, value.keys_as: key.strip()}, _position(child))
        else:
            for child in node.value if isinstance(node, yaml.SequenceNode) else [node]:
                for each in value.items_in(_text(child)):
                    yield _Item({name: each}, _position(child))


def _nodes_at(entry: yaml.Node, path: str) -> list[yaml.Node]:
    nodes = [entry]
    for part in path.split("."):
        pairs = (
            pair for node in nodes if isinstance(node, yaml.MappingNode) for pair in node.value
        )
        nodes = [child for key, child in pairs if key.value == part]
    return nodes


def _text(node: yaml.Node) -> str:
    """A mapping has a text too, so that a rule can tell an empty one from an absent one."""
    text = node.value if isinstance(node, yaml.ScalarNode) else "{}"
    return text.strip().encode(errors="replace").decode()  # An escape can write a surrogate.


def _position(node: yaml.Node) -> tuple[int, int]:
    return node.start_mark.line + 1, node.start_mark.column + 1
