"""The one interface to the index, for Python programs, the command line and the servers.

`index` has the public class `Index`, whose methods return the lists of `results`. Each call reads
one `snapshot`, which turns what users type into queries. `notes` says what an answer may lack.
Only the names that the package `cindex` exports are public.
"""

from cindex.api.index import Index
from cindex.api.results import Results
from cindex.api.snapshot import Snapshot, open_snapshot
from cindex.base.errors import CindexError
from cindex.query.descriptions import SymbolDescription
from cindex.query.files import source_lines
from cindex.query.impact.result import Impact
from cindex.query.operators.steps import OperatorChain, OperatorStep
from cindex.query.results import NothingFound, SymbolLocation
from cindex.query.source_text import SourceText
from cindex.store.database import NoIndex
from cindex.store.status import ConfigurationStatus, IndexStatus

__all__ = [
    "CindexError",
    "ConfigurationStatus",
    "Impact",
    "Index",
    "IndexStatus",
    "NoIndex",
    "NothingFound",
    "OperatorChain",
    "OperatorStep",
    "Results",
    "Snapshot",
    "SourceText",
    "SymbolDescription",
    "SymbolLocation",
    "open_snapshot",
    "source_lines",
]
