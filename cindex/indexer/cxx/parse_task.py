"""One run of clang, in the form in which it is sent to a worker."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from uuid import UUID, uuid4

from cindex.base.files import content_digest
from cindex.indexer.cxx.extractor import Extractor
from cindex.indexer.cxx.file_system import file_system
from cindex.indexer.cxx.has_include import headers_named_by_flags
from cindex.indexer.cxx.module_sources import EXPORT_BLOCK_FLAG, as_written, rewrite_module_units
from cindex.libclang.pool import WorkerFailure
from cindex.libclang.unit import ParseFailed, ParseOptions, parse
from cindex.model.facts import Command, FileVariant, ParseError, ParseResult

_EXTRA_FLAGS = (
    *("-w", "-ferror-limit=0"),
    # clang must not refuse a PCH whose header was only touched. -fno-pch-timestamp has no effect.
    *("-Xclang", "-fvalidate-ast-input-files-content"),
)
# A PCH instantiates the templates that it uses. Otherwise each of its units would do so again.
_INSTANTIATE_IN_PCH = "-fpch-instantiate-templates"

ParseOutcome = ParseResult | WorkerFailure


@dataclass(frozen=True)
class ParseTask:
    source: str
    command: Command
    root: str  # The checkout.
    pch: Path | None = None
    """The precompiled header to start from."""
    save_as: Path | None = None
    """If set, the source is a header that is precompiled to this path."""
    save_despite_errors: bool = False
    is_provisional: bool = False
    """Skips the instantiations of function templates, which can take most of a parse."""
    batch: UUID = field(default_factory=uuid4)
    """Tasks with the same `batch` assume that no file changes, and share cached results."""

    def __call__(self) -> ParseOutcome:
        if encoding := _unsupported_encoding(self.source):  # libclang would crash.
            return _without_facts(
                self.source,
                f"{encoding} encoding is not supported",
                [file_system.real_path(self.source)],
            )
        options = ParseOptions.RECORD_PREPROCESSING | ParseOptions.KEEP_GOING
        if self.save_as:
            options |= ParseOptions.INCOMPLETE | ParseOptions.FOR_SERIALIZATION
        pch_flags = ["-include-pch", str(self.pch)] if self.pch else []
        if self.is_provisional:  # clang instantiates nothing at the end of an incomplete unit.
            options |= ParseOptions.INCOMPLETE
        else:
            pch_flags.append(_INSTANTIATE_IN_PCH)
        modules = rewrite_module_units(self.source, self.command)
        module_flags = (EXPORT_BLOCK_FLAG,) if modules else ()
        command = (*self.command, *_EXTRA_FLAGS, *pch_flags, *module_flags)
        unsaved = {path: each.rewritten for path, each in modules.items()}
        try:
            with parse(self.source, command, options, unsaved) as unit:
                extractor = Extractor(unit, self.source, self.root, self.batch)
                result = extractor.extract(bool(self.save_as), headers_named_by_flags(self.command))
                if modules:
                    result = as_written(result, modules)
                if self.is_provisional:
                    result = _with_unshared_source(result)
                may_save = self.save_despite_errors or not result.errors
                if self.save_as and may_save and not unit.save(self.save_as):
                    return WorkerFailure("could not be saved")
                return result
        except ParseFailed as failure:
            return WorkerFailure(f"did not start: {failure}")


def result_of(source: str, outcome: ParseOutcome) -> ParseResult:
    """The result. For a failure, it holds an error and the source's digest, to detect an edit."""
    if isinstance(outcome, ParseResult):
        return outcome
    return _without_facts(source, failure_message(outcome), roots=[])


def _with_unshared_source(result: ParseResult) -> ParseResult:
    """Gives the source's variant a digest of its own, so that the proper parse replaces it."""
    variants = [
        each._replace(facts_digest=f"provisional {each.facts_digest}")
        if each.path == result.roots[-1]
        else each
        for each in result.variants
    ]
    return replace(result, variants=variants)


def _without_facts(source: str, message: str, roots: list[str]) -> ParseResult:
    digest = content_digest(file_system.location(source))
    variants = [FileVariant(file_system.real_path(source), digest, "failed")] if digest else []
    return ParseResult(roots, variants, [ParseError(source, 1, 1, message)], set())


def _unsupported_encoding(source: str) -> str | None:
    """`UTF-16` or `UTF-32`, if the source starts as text in that encoding does."""
    with suppress(OSError), open(file_system.location(source), "rb") as file:
        encoding = json.detect_encoding(file.read(4))
        return None if encoding.startswith("utf-8") else encoding[: len("utf-16")].upper()
    return None


def failure_message(failure: WorkerFailure) -> str:
    return f"the parse {failure.reason}"
