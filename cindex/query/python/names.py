"""Finds the Python objects that a name, a position or an ID stands for."""

import os
import re
from typing import NamedTuple

from cindex.model.links import split_node
from cindex.model.python_facts import PYTHON, UNKNOWN_VALUE
from cindex.query.files import find_linked, source_lines
from cindex.query.names import Position, is_id, parse_position
from cindex.query.operators.context import LinkContext
from cindex.query.python.resolver import PythonObject
from cindex.query.results import NothingFound, parse_id
from cindex.store.python_names import keys_resembling, names_with_id

_IDENTIFIER = re.compile(rb"[\w.\x80-\xff]*")


class PythonSubject(NamedTuple):
    objects: list[PythonObject]
    is_by_name: bool = False
    """Whether a method is called on an unknown value, and these only have its name."""


def find_python_subject(context: LinkContext, text: str) -> PythonSubject:
    """Has no objects if the text is no Python name, and no position in a Python file."""
    if position := parse_position(text):
        file = find_linked(context.store, position.file)
        if not file or file.language != PYTHON:
            return PythonSubject([])
        if file.error:
            raise NothingFound(f"{position.file} is not indexed: {file.error}.")
        return _at_position(context, position._replace(file=file.path))
    if is_id(text) and (definitions := names_with_id(context.store, parse_id(text))):
        return PythonSubject([o for each in definitions for o in context.python.objects_of(each)])
    name = text.strip().removesuffix("()")
    is_dotted_name = all(part.isidentifier() for part in name.split("."))
    return PythonSubject(_named(context, name) if is_dotted_name else [])


def similar_python_names(context: LinkContext, text: str) -> list[str]:
    """Names with another last part, or else the definitions with that last part."""
    from difflib import get_close_matches  # Most queries need no suggestions.

    owner, _, key = text.encode(errors="replace").decode().rpartition(".")
    close = get_close_matches(key, keys_resembling(context.store, key), 20, cutoff=0.7)
    beside = [f"{owner}.{each}" for each in close if _named(context, f"{owner}.{each}")]
    elsewhere = (each.name for each in context.python.definitions_ending_with(key))
    return list(dict.fromkeys(beside or sorted(elsewhere, key=len)))[:5]


def _named(context: LinkContext, name: str) -> list[PythonObject]:
    """A whole name, or one inside a framework's package, or else the end of any name."""
    for names in ([name], [f"{package}.{name}" for package in context.rules.packages]):
        objects = [found for each in names for found in context.python.resolver.resolve(each)]
        if known := _known_among(context, objects):
            return known
    return context.python.definitions_ending_with(name) + _bound_ending_with(context, name)


def _known_among(context: LinkContext, objects: list[PythonObject]) -> list[PythonObject]:
    """A package's function is meant rather than its submodule of the same name."""
    has_links = bool(context.graph.from_python(objects))
    known = [each for each in objects if each.definition or each.alias or has_links]
    return [each for each in known if each.kind != "module"] or known


def _bound_ending_with(context: LinkContext, name: str) -> list[PythonObject]:
    links = context.graph.with_source_key(name.rpartition(".")[2])
    bound = (each for kind, each in (split_node(link.source) for link in links) if kind == "python")
    return [PythonObject(each) for each in dict.fromkeys(bound) if f".{each}".endswith(f".{name}")]


def _at_position(context: LinkContext, position: Position) -> PythonSubject:
    if not position.column:
        return PythonSubject(context.python.defined_around(position.file, position.line))
    if defined := context.python.defined_at(*position):
        return PythonSubject(defined)
    path, line, column = position
    text = b"".join(source_lines(path)[line - 1 : line])
    uses = [
        each
        for each in context.python.uses_at(*position)
        if _IDENTIFIER.fullmatch(text[each.position.column - 1 : column])
    ]
    if not uses:
        raise NothingFound(
            f"No name that cindex can follow is at {os.path.relpath(path)}:{line}:{column}."
        )
    objects = [found for each in uses for found in each.objects]
    if known := _known_among(context, objects):
        return PythonSubject(known)
    if objects:
        return PythonSubject(objects)
    method = uses[0].name.rpartition(".")[2].removeprefix(UNKNOWN_VALUE)
    if candidates := _methods_named(context, method):
        return PythonSubject(candidates, is_by_name=True)
    raise NothingFound(f"cindex cannot tell the class of the value whose {method} is used here.")


def _methods_named(context: LinkContext, name: str) -> list[PythonObject]:
    """The methods of a framework's tensors, and of the classes that C++ code binds."""
    resolve = context.python.resolver.resolve
    of_tensors = [o for each in context.rules.tensor_classes for o in resolve(f"{each}.{name}")]
    bound = _bound_ending_with(context, name)
    of_classes = [each for each in bound if each.name.split(".")[-2][:1].isupper()]
    return _known_among(context, of_tensors) or of_classes
