"""Looks up stored parses, marks them stale, and deletes those that no translation unit uses.

A parse is one run of clang. Its parent is the parse that built its precompiled header. For each
file that it read, it has a variant: the symbols, references and includes that it found there.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence

import orjson

from cindex.model.facts import Command, ParseError
from cindex.store.database import FileID, ParseID, Store, VariantID
from cindex.store.status import store_counts

_ROOT = "${root}"


def encode_command(store: Store, command: Command) -> str:
    return json.dumps([each.replace(str(store.workspace.root), _ROOT) for each in command])


def stored_commands(store: Store) -> dict[int, Command]:
    """The commands by ID. Never run them unchecked: an index may have come with the checkout."""
    rows = store.execute("SELECT id, arguments FROM commands")
    return {id: _decode_command(store, arguments) for id, arguments in rows}


def command_of_parse(store: Store, parse: ParseID | None) -> Command | None:
    query = "SELECT arguments FROM commands WHERE id = (SELECT command FROM parses WHERE id = ?)"
    arguments = store.fetch_value(query, parse)
    return _decode_command(store, arguments) if arguments else None


def _decode_command(store: Store, arguments: str) -> Command:
    return tuple(each.replace(_ROOT, str(store.workspace.root)) for each in json.loads(arguments))


def with_ancestors(store: Store, parse: ParseID | None) -> list[ParseID]:
    """The parse, then its parent, and so on. Empty if there is no such parse."""
    return store.fetch_column(
        """WITH RECURSIVE chain (id, parent) AS (
               SELECT id, parent FROM parses WHERE id = ?
               UNION SELECT parses.id, parses.parent FROM parses
               JOIN chain ON parses.id = chain.parent
           ) SELECT id FROM chain ORDER BY id DESC""",
        parse,
    )


def parent_and_roots(store: Store, parse: ParseID) -> tuple[ParseID | None, str]:
    """The roots are in their stored form, which is only good for comparing."""
    parent, roots = store.execute("SELECT parent, roots FROM parses WHERE id = ?", parse).fetchone()
    return parent, roots


def variants_of_parse(store: Store, parse: ParseID) -> dict[FileID, VariantID]:
    """The variant of each file that the parse read itself, not through its ancestors."""
    # One JSON value is fetched much faster than thousands of rows.
    files, variants = store.execute(
        """SELECT json_group_array(file), json_group_array(variant)
           FROM parse_variants JOIN variants ON variants.id = variant
           WHERE parse = ? AND NOT is_implicit""",
        parse,
    ).fetchone()
    return dict(zip(orjson.loads(files), orjson.loads(variants), strict=True))


def files_of_parse(store: Store, parse: ParseID | None) -> set[str]:
    """The files that the parse read itself, not through its ancestors."""
    query = """SELECT path FROM parse_variants JOIN variants ON variants.id = variant
               JOIN files ON files.id = file WHERE parse = ? AND NOT is_implicit"""
    return set(map(store.decode_path, store.fetch_column(query, parse)))


def parses_by_variant(store: Store, file: FileID) -> dict[VariantID, set[ParseID]]:
    """For each variant of a file, the parses that read it."""
    rows = store.execute(
        """SELECT id, (SELECT json_group_array(parse) FROM parse_variants WHERE variant = id)
           FROM variants WHERE file = ? AND NOT is_implicit""",
        file,
    )
    return {variant: set(orjson.loads(parses)) for variant, parses in rows}


def errors_by_parse(store: Store) -> dict[ParseID, list[ParseError]]:
    errors = defaultdict(list)
    query = "SELECT parse, path, line, col, message FROM errors ORDER BY id"
    for parse, path, *rest in store.execute(query):
        errors[parse].append(ParseError(store.decode_path(path) if path else "", *rest))
    return dict(errors)


def unusable_parses(
    store: Store, changed: Sequence[FileID], extractor_version: int, wants_exact: bool
) -> set[ParseID]:
    """The parses that a build would invalidate, given the files that have changed."""
    query = """WITH RECURSIVE unusable (id) AS (
                   SELECT id FROM parses WHERE is_stale OR extractor_version != ? OR ? > is_exact
                   UNION SELECT parse FROM json_each(?) CROSS JOIN variants ON file = value
                   CROSS JOIN parse_variants ON variant = variants.id
                   UNION SELECT parses.id FROM parses JOIN unusable ON parent = unusable.id
               ) SELECT id FROM unusable"""
    return set(store.fetch_column(query, extractor_version, wants_exact, json.dumps(changed)))


# Invalidation. Queries go on using a stale parse until its unit has been parsed again.


def invalidate_all(store: Store) -> None:
    _invalidate(store, "1 = 1")


def invalidate_parse(store: Store, parse: ParseID) -> None:
    _invalidate(store, "id = ?", parse)


def invalidate_inexact(store: Store) -> None:
    _invalidate(store, "NOT is_exact")


def invalidate_other_extractor_versions(store: Store, language: str, version: int) -> None:
    _invalidate(store, "language = ? AND extractor_version != ?", language, version)


def invalidate_failed(store: Store, except_messages: Sequence[str]) -> None:
    """Invalidate the parses that crashed or never started, except those with these errors."""
    kept = "SELECT parse FROM errors WHERE message IN (SELECT value FROM json_each(?))"
    _invalidate(store, f"roots = '[]' AND id NOT IN ({kept})", json.dumps(except_messages))


def invalidate_substituted(store: Store) -> None:
    """Invalidate the units that may have been parsed with another command of their source."""
    with_several = "SELECT path, configuration FROM units WHERE ordinal > 0"
    units = f"SELECT parse FROM units WHERE choice AND (path, configuration) IN ({with_several})"
    _invalidate(store, f"id IN ({units})")


def invalidate_command(store: Store, command_id: int) -> None:
    _invalidate(store, "command = ?", command_id)


def invalidate_readers_of_variant(store: Store, variant: VariantID, command_id: int) -> None:
    readers = "SELECT parse FROM parse_variants WHERE variant = ?"
    _invalidate(store, f"command = ? AND id IN ({readers})", command_id, variant)


def invalidate_readers_of_file(store: Store, file: FileID) -> None:
    readers = "SELECT parse FROM variants JOIN parse_variants ON variant = variants.id"
    _invalidate(store, f"id IN ({readers} WHERE file = ?)", file)


def propagate_staleness(store: Store) -> None:
    """Invalidate the descendants of stale parses, and make each unit with a stale parse pending."""
    _invalidate(
        store,
        """id IN (WITH RECURSIVE stale (id) AS (
               SELECT id FROM parses WHERE is_stale
               UNION SELECT parses.id FROM parses JOIN stale ON parent = stale.id
           ) SELECT id FROM stale)""",
    )
    store.execute(
        """UPDATE units SET is_pending = 1
           WHERE NOT is_pending AND parse IN (SELECT id FROM parses WHERE is_stale)"""
    )


def _invalidate(store: Store, condition: str, *values: object) -> None:
    store.execute(f"UPDATE parses SET is_stale = 1 WHERE NOT is_stale AND {condition}", *values)


# Deletion.


def replace_content(store: Store, file: FileID, digest: str | None) -> bool:
    """Give a file a new content digest and delete its variants. Returns whether it had any."""
    store.mark_changed()
    invalidate_readers_of_file(store, file)
    variants = store.fetch_column("SELECT id FROM variants WHERE file = ?", file)
    _delete_variants(store, variants)
    store.execute("UPDATE files SET digest = ?, stamp = NULL WHERE id = ?", digest, file)
    return bool(variants)


def collect_garbage(store: Store) -> None:
    """Delete what no unit uses, store the counts for `status`, and renew `Store.generation`."""
    store.execute(
        """DELETE FROM parses WHERE id NOT IN (
               WITH RECURSIVE used (id) AS (
                   SELECT parse FROM units WHERE parse IS NOT NULL
                   UNION SELECT parent FROM parses JOIN used USING (id) WHERE parent IS NOT NULL
               ) SELECT id FROM used)"""
    )
    is_used = "EXISTS (SELECT 1 FROM parse_variants WHERE variant = id)"
    _delete_variants(store, store.fetch_column(f"SELECT id FROM variants WHERE NOT {is_used}"))
    store.execute("DELETE FROM commands WHERE id NOT IN (SELECT command FROM parses)")
    store.execute(
        """DELETE FROM files WHERE id NOT IN (SELECT file FROM variants)
           AND NOT EXISTS (SELECT 1 FROM includes WHERE target = files.id)"""
    )
    store_counts(store)
    store.put("generation", os.urandom(8).hex())


def _delete_variants(store: Store, variants: Iterable[VariantID]) -> None:
    symbols: set[tuple[int]] = set()
    for variant in variants:
        symbols.update(store.execute("SELECT symbol FROM occurrences WHERE variant = ?", variant))
        store.execute("DELETE FROM occurrences WHERE variant = ?", variant)
        store.execute("DELETE FROM variants WHERE id = ?", variant)
    store.execute_many(
        """DELETE FROM symbols WHERE id = ?
           AND NOT EXISTS (SELECT 1 FROM occurrences WHERE symbol = symbols.id)""",
        symbols,
    )
