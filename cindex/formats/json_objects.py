"""The JSON form of results, which docs/queries.md describes."""

from cindex.api import Impact, OperatorStep, SymbolDescription, SymbolLocation


def as_json(result: SymbolLocation | SymbolDescription | OperatorStep) -> dict[str, object]:
    """The keys of trees and of signatures are present only in the queries that have them."""
    fields = result._asdict()
    fields["range"] = result.range and result.range._asdict()
    if isinstance(result, SymbolLocation):
        if result.depth is None:
            del fields["depth"], fields["parent"], fields["repeats"]
        if result.signature is None:
            del fields["signature"]
    return fields


def impact_as_json(impact: Impact) -> dict[str, object]:
    return impact._asdict() | {"symbols": list(map(as_json, impact.symbols))}
