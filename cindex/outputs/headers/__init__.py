"""Works out how to parse each header on its own, from the index and without running clang.

`missing_declarations` finds what a header uses but does not include, and `required_includes` finds
the files that declare it. `representative_units` picks the translation unit whose flags the header
gets. `context_builder` then decides what to include first: other headers, or a `preamble`.
"""

import os

import msgspec

from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.context import Context
from cindex.model.commands import CompileCommand, HeaderContext


class _CachedHeaderContexts(msgspec.Struct):
    root: str
    generation: str | None
    """The index state that was analyzed, or None (never current) if a file differed from it."""
    contexts: list[HeaderContext]
    preambles: list[str]


def update_header_contexts(
    context: Context, entries: list[CompileCommand], generation: str
) -> list[HeaderContext]:
    """Return how to parse each included header. The result is cached until the index changes."""
    cache_file, root = context.workspace.state / "header-uses", str(context.workspace.root)
    cached = read_cache_file(cache_file, _CachedHeaderContexts)
    is_current = cached and cached.root == root and cached.generation == generation
    if cached and is_current and all(map(os.path.exists, cached.preambles)):
        return cached.contexts
    from cindex.outputs.headers.context_builder import analyze_headers  # Keeps start-up short.

    analysis = analyze_headers(context.workspace, entries)
    contexts, preambles = list(analysis.contexts.values()), list(analysis.preamble_digests)
    analyzed = generation if analysis.matches_disk else None
    write_cache_file(cache_file, _CachedHeaderContexts(root, analyzed, contexts, preambles))
    return contexts
