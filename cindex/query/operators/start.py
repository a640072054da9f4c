"""Finds where a chain starts, from what the user typed."""

from cindex.model.links import node_key, range_of_lambda, split_node
from cindex.model.symbols import CXX, FUNCTION_KINDS
from cindex.query import names
from cindex.query.files import find_linked, resolve_file
from cindex.query.names import Position
from cindex.query.operators.context import LinkContext
from cindex.query.operators.reverse import Origins
from cindex.query.python.names import PythonSubject, find_python_subject
from cindex.query.results import NothingFound
from cindex.store.links import StoredLink, last_line_with_operator, links_on_line, links_with_role

_MAX_SUGGESTIONS = 5


def find_start(context: LinkContext, text: str) -> Origins | PythonSubject:
    text = text.strip()
    position = names.parse_position(text)
    if not position and (operators := _operators_named(context, text)):
        return Origins(operators, [])
    symbols = [] if position else names.symbols_if_any(context.store, text)
    if origins := context.reverse.of_functions(symbols):
        return origins
    if (subject := find_python_subject(context, text)).objects:
        return subject
    if position:
        return _at_position(context, position, text)
    if any(each.kind in FUNCTION_KINDS for each in symbols):
        raise NothingFound(_not_registered(text))
    hint = _suggestions(context, text)
    raise NothingFound(f"No operator, kernel or Python name is {text}.{hint}")


def _operators_named(context: LinkContext, text: str) -> list[str]:
    """The namespace and the overload may be left out. The name of a kernel counts too."""
    text = text.encode(errors="replace").decode()
    links = context.graph.with_source_key(node_key(f"operator:{text}"))
    nodes = dict.fromkeys(each.source for each in links)
    operators = [each for each in nodes if each.startswith("operator:")]
    if found := [each for each in operators if _has_name(split_node(each)[1], text)]:
        return found
    return context.reverse.operators_of(f"kernel:{text}") if f"kernel:{text}" in nodes else []


def _has_name(operator: str, text: str) -> bool:
    name = operator if "." in text else operator.partition(".")[0]
    return f"::{name}".endswith(f"::{text}")


def _at_position(context: LinkContext, position: Position, text: str) -> Origins:
    linked = find_linked(context.store, position.file)
    if linked and linked.error:
        raise NothingFound(f"{position.file} is not indexed: {linked.error}.")
    path = linked.path if linked else resolve_file(context.store, position.file).path
    is_schema = linked and linked.language != CXX
    line = (
        last_line_with_operator(context.store, path, position.line) if is_schema else position.line
    )
    links = context.graph.expand(links_on_line(context.store, path, line))
    if is_schema:
        found = Origins(
            list({e.source: None for e in links if e.source.startswith("operator:")}), []
        )
    else:
        at = (each for each in links if each.role != "scope" and _covers(each, position.line))
        symbols = names.symbols_if_any(context.store, text)
        found = context.reverse.of_functions(symbols) or context.reverse.of_links(at)
    if not found:
        raise NothingFound(f"No operator, kernel or binding is at {text}.")
    return found


def _covers(link: StoredLink, line: int) -> bool:
    extent = range_of_lambda(link.target)
    return link.line <= line <= (extent.end_line if extent else link.line)


def _not_registered(name: str) -> str:
    return (
        f"No binding or operator in the index leads directly to {name}. "
        f"`cindex callers {name}` shows the functions that call it."
    )


def _suggestions(context: LinkContext, text: str) -> str:
    import difflib  # Most queries need no suggestions.

    schemas = context.graph.expand(links_with_role(context.store, "schema"))
    known = {node_key(each.source) for each in schemas}
    close = difflib.get_close_matches(text.split(".")[-1], known, _MAX_SUGGESTIONS, cutoff=0.75)
    return f" Did you mean {', '.join(close)}?" if close else ""
