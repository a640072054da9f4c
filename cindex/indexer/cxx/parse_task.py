"""One run of clang, as it is sent to a worker."""

from dataclasses import dataclass, field
from uuid import UUID, uuid4

from cindex.indexer.cxx.extractor import Extractor
from cindex.libclang.pool import WorkerFailure
from cindex.libclang.unit import ParseFailed, ParseOptions, parse
from cindex.model.facts import ParseResult

_OUR_FLAGS = (
    *("-w", "-ferror-limit=0"),
    # We compare contents ourselves, so clang must not refuse a prefix over a touched header.
    *("-Xclang", "-fno-pch-timestamp"),
)


@dataclass(frozen=True)
class ParseTask:
    source: str
    command: tuple[str, ...]
    root: str
    prefix: str | None = None
    """A precompiled header to start from."""
    save_as: str | None = None
    """Where to precompile the source to, which makes it a prefix."""
    saves_errors: bool = False
    """A prefix is saved even if it has some."""
    exact: bool = False
    batch: UUID = field(default_factory=uuid4)
    """The same for tasks between which the files are taken not to change."""

    def __call__(self) -> ParseResult | WorkerFailure:
        options = ParseOptions.RECORD_PREPROCESSING | ParseOptions.KEEP_GOING
        if not self.exact:
            options |= ParseOptions.INCOMPLETE  # Spares instantiating templates at the unit's end.
        if self.save_as:
            options |= ParseOptions.FOR_SERIALIZATION
        start = ("-include-pch", self.prefix) if self.prefix else ()
        try:
            with parse(self.source, (*self.command, *_OUR_FLAGS, *start), options) as unit:
                extractor = Extractor(unit, self.source, self.root)
                parsed = extractor.extract(bool(self.save_as), self.batch)
                is_wanted = self.saves_errors or not parsed.errors
                if self.save_as and is_wanted and not unit.save(self.save_as):
                    return WorkerFailure("could not be saved")
                return parsed
        except ParseFailed as failure:
            return WorkerFailure(f"did not start: {failure}")
