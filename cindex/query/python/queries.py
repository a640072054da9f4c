"""The queries about Python objects: their definitions, uses, callers and callees."""

from collections.abc import Iterable, Iterator

from cindex.model.links import split_node
from cindex.model.python_facts import DEFINITION_KINDS, PYTHON
from cindex.model.symbols import Symbol
from cindex.query.operators.context import LinkContext
from cindex.query.operators.steps import OperatorStep
from cindex.query.python.code import ResolvedUse
from cindex.query.python.resolver import PythonObject
from cindex.query.results import SymbolLocation, Via
from cindex.store.links import StoredLink
from cindex.store.python_names import StoredName


def definitions(context: LinkContext, objects: list[PythonObject]) -> list[SymbolLocation]:
    """For a name that native code provides, its bindings, or else its operators."""
    written = [each.alias or each.definition for each in objects]
    steps = [context.steps.at_python(each) for each in written if each]
    if not steps:
        links = context.graph.from_python(objects)
        bindings = [each for each in links if each.role in ("binding", "class")] or links
        steps = [context.steps.at_link(b, "binding")._replace(via=links[b]) for b in bindings]
    return _in_order(map(as_definition, steps))


def outline(context: LinkContext, path: str) -> list[SymbolLocation]:
    names = context.python.names_in_file(path)
    defined = (each for each in names if each.kind in DEFINITION_KINDS - {"module"})
    return _in_order(as_definition(context.steps.at_python(each)) for each in defined)


def references(context: LinkContext, objects: list[PythonObject]) -> list[SymbolLocation]:
    steps = definitions(context, objects)
    if not steps:
        return []
    subject = steps[0]._replace(range=None)
    return _in_order(
        at_use(context, use, via, subject) for use, via in uses_of_objects(context, objects)
    )


def callers(context: LinkContext, objects: list[PythonObject]) -> list[SymbolLocation]:
    calls = ((use, via) for use, via in uses_of_objects(context, objects) if use.position.is_call)
    return _in_order(at_use(context, use, via) for use, via in calls)


def callers_of_functions(context: LinkContext, functions: list[Symbol]) -> list[SymbolLocation]:
    """The Python calls that reach C++ functions through a binding or an operator."""
    links = context.reverse.python_links(context.reverse.of_functions(functions))
    calls = ((use, via) for use, via in uses_of_links(context, links) if use.position.is_call)
    return _in_order(at_use(context, use, via or "binding") for use, via in calls)


def callees(context: LinkContext, objects: list[PythonObject]) -> list[SymbolLocation]:
    uses = (use for each in objects for use in context.python.uses_in(each))
    return _in_order(
        at_use(context, use, callee.via, callee._replace(range=None))
        for use in uses
        if use.position.is_call
        for callee in definitions(context, use.objects)
    )


def uses_of_links(
    context: LinkContext, links: list[StoredLink]
) -> Iterator[tuple[ResolvedUse, Via | None]]:
    """The uses of the Python names at which these links start."""
    wanted = set(links)

    def matches(objects: list[PythonObject]) -> list[Via | None]:
        return [via for link, via in context.graph.from_python(objects).items() if link in wanted]

    for use in context.python.uses_of((split_node(each.source)[1] for each in wanted), matches):
        yield use, None if None in matches(use.objects) else "name"


def uses_of_objects(
    context: LinkContext, objects: list[PythonObject]
) -> Iterator[tuple[ResolvedUse, Via | None]]:
    written: set[StoredName | None] = {each.alias or each.definition for each in objects} - {None}
    if not written:
        return uses_of_links(context, list(context.graph.from_python(objects)))

    def is_wanted(found: list[PythonObject]) -> bool:
        classes = (each for each in found if each.kind == "class" and not each.is_instance)
        run = [one for each in classes for one in context.python.resolver.run_by_call(each)]
        return any(each.definition in written or each.alias in written for each in found + run)

    names = [each.name.removesuffix(".__init__") for each in written if each]
    names += [each.name for each in written if each]
    return ((use, None) for use in context.python.uses_of(names, is_wanted))


def as_definition(step: OperatorStep) -> SymbolLocation:
    return SymbolLocation(
        *(step.file, step.line, step.column, step.name, step.kind, "", step.id, step.language),
        *(("declaration", "definition"), step.configs, step.range, step.via),
    )


def at_use(
    context: LinkContext, use: ResolvedUse, via: Via | None, subject: SymbolLocation | None = None
) -> SymbolLocation:
    """The result is named after the subject, or else after the function that has the use."""
    container = as_definition(context.steps.at_python(context.python.container_of(use)))
    return (subject or container)._replace(
        file=use.path,
        line=use.position.line,
        column=use.position.column,
        container=container.name,
        language=PYTHON,
        roles=("reference", "call") if use.position.is_call else ("reference",),
        configs=container.configs,
        range=None,
        via=via,
    )


def _in_order(results: Iterable[SymbolLocation]) -> list[SymbolLocation]:
    by_text = {each[:5]: each for each in results}
    return [by_text[key] for key in sorted(by_text)]
