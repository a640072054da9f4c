"""Works out how to parse each header on its own, from the index and without running clang.

`missing_declarations` finds what a header uses but does not include, and `required_includes` finds
the files that declare it. `representative_units` picks the translation unit whose flags the header
gets. `context_builder` then decides what to include first: other headers, or a `preamble`.
`analysis_inputs` recognizes the edits after which none of this need run again.
"""

import msgspec

from cindex.base.files import content_digest
from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.context import Context
from cindex.model.commands import CompileCommand, HeaderContext
from cindex.outputs.headers.analysis_inputs import AnalysisInputs, read_inputs
from cindex.store.database import Store
from cindex.workspace.checkout import Workspace


class _CachedHeaderContexts(msgspec.Struct):
    root: str
    generation: str | None
    """The index state that was analyzed, or None (never current) if a file differed from it."""
    contexts: list[HeaderContext]
    preamble_digests: dict[str, str]
    inputs: AnalysisInputs | None = None


def update_header_contexts(
    context: Context, entries: list[CompileCommand], generation: str
) -> list[HeaderContext]:
    """Return how to parse each included header. The result is cached until its inputs change."""
    workspace = context.workspace
    cache_file = workspace.state / "header-uses"
    cached = read_cache_file(cache_file, _CachedHeaderContexts)
    if not (cached and _is_intact(workspace, cached)):
        cached = None
    elif cached.generation == generation:
        return cached.contexts
    inputs = None
    if cached and (old := cached.inputs):
        with Store.reading(workspace) as store:
            inputs = read_inputs(store, entries, old.missing_symbols, old.by_parse)
    if cached and cached.inputs and inputs and inputs.digest == cached.inputs.digest:
        cached.generation, cached.inputs = generation, inputs
    else:
        cached = _analyze(workspace, entries, generation, inputs.by_parse if inputs else {})
    write_cache_file(cache_file, cached)
    return cached.contexts


def _is_intact(workspace: Workspace, cached: _CachedHeaderContexts) -> bool:
    preambles = cached.preamble_digests.items()
    return cached.root == str(workspace.root) and all(
        content_digest(path) == digest for path, digest in preambles
    )


def _analyze(
    workspace: Workspace,
    entries: list[CompileCommand],
    generation: str,
    known_by_parse: dict[str, str],
) -> _CachedHeaderContexts:
    from cindex.outputs.headers.context_builder import analyze_headers  # Keeps start-up short.

    analysis = analyze_headers(workspace, entries)
    contexts = list(analysis.contexts.values())
    result = _CachedHeaderContexts(str(workspace.root), None, contexts, analysis.preamble_digests)
    if analysis.matches_disk:
        missing = (each for _, in_variant in analysis.missing_by_variant for each in in_variant)
        symbols = sorted({symbol for each in missing for symbol in each.symbols})
        result.generation = generation
        with Store.reading(workspace) as store:
            result.inputs = read_inputs(store, entries, symbols, known_by_parse)
    return result
