"""The results of `cindex op`, and the functions that make them from what the index holds."""

from typing import Literal, NamedTuple

from cindex.model.links import split_node
from cindex.model.python_facts import PYTHON
from cindex.model.symbols import DEFINITION, Occurrence, SourceRange, Symbol
from cindex.query.results import Via, format_id
from cindex.store.database import Store
from cindex.store.links import StoredLink
from cindex.store.python_names import StoredName
from cindex.store.readers import VariantReaders
from cindex.store.symbols import declarations_of
from cindex.store.units import all_configurations

StepRole = Literal["python", "binding", "schema", "infer", "backward", "registration", "kernel"]


class OperatorStep(NamedTuple):
    """One location of a chain. The fields are the keys of the JSON of `cindex op`."""

    file: str
    line: int
    column: int
    name: str
    kind: str
    role: StepRole
    language: str
    configs: tuple[str, ...]
    id: str | None = None
    range: SourceRange | None = None
    operator: str | None = None
    backend: str | None = None
    data_types: tuple[str, ...] = ()
    via: Via | None = None

    def describe(self) -> str:
        words = [self.role, self.backend, self.name]
        words += [f"({', '.join(self.data_types)})"] if self.data_types else []
        return " ".join(filter(None, [*words, self.via and f"[{self.via}]"]))


class OperatorChain(NamedTuple):
    steps: list[OperatorStep]
    notes: list[str]
    """Sentences that say where the chain breaks, and what it may lack."""


class StepFactory:
    def __init__(self, store: Store, readers: VariantReaders) -> None:
        self._store, self._readers = store, readers
        self._all_configurations = tuple(all_configurations(store))

    def at_link(self, link: StoredLink, role: StepRole, name: str = "") -> OperatorStep:
        """The step is named after the link's source, unless a name is given."""
        kind, source = split_node(link.source)
        configs = () if link.is_from_text else self._all_configurations
        return OperatorStep(
            *(link.path, link.line, link.column, name or source.removeprefix("?.")),
            "operator" if kind == "operator" and role != "registration" else role,
            role,
            link.language,
            self._readers.configurations(link.variant) if link.variant else configs,
            via="text" if link.is_from_text else None,
        )

    def at_lambda(self, link: StoredLink, role: StepRole, extent: SourceRange) -> OperatorStep:
        return self.at_link(link, role, "(lambda)")._replace(
            line=extent.start_line, column=extent.start_column, kind="lambda", range=extent
        )

    def at_python(self, definition: StoredName) -> OperatorStep:
        return OperatorStep(
            *(definition.path, definition.line, definition.column),
            *(definition.name, definition.kind),
            "python",
            PYTHON,
            self._all_configurations,
            format_id(definition.symbol or 0),
            definition.range,
        )

    def at_definitions(self, symbol: Symbol, role: StepRole, variant: int) -> list[OperatorStep]:
        """Each backend may define the function. `variant` is that of the registration, or 0."""
        found = [d for d in declarations_of(self._store, symbol.id) if d.role & DEFINITION]
        if variant and len({each[:3] for each in found}) > 1:
            found = self._seen_by(variant, found)
        steps: dict[tuple[str, int, int], OperatorStep] = {}
        for each in sorted(found, key=lambda each: each[:3]):
            configs = set(self._readers.configurations(each.variant))
            configs.update(steps[each[:3]].configs if each[:3] in steps else ())
            steps[each[:3]] = OperatorStep(
                *(each.file, each.line, each.column, symbol.qualified_name, symbol.kind, role),
                *(symbol.language, tuple(sorted(configs)), format_id(symbol.id), each.range),
            )
        return list(steps.values())

    def _seen_by(self, variant: int, definitions: list[Occurrence]) -> list[Occurrence]:
        """Those in a unit with the variant, or else those in one of its configurations."""
        units, configurations = self._readers.units, self._readers.configurations
        own = set(configurations(variant))
        return (
            [each for each in definitions if units(each.variant) & units(variant)]
            or [each for each in definitions if own.intersection(configurations(each.variant))]
            or definitions
        )
