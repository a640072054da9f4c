"""The format version of the index, and how earlier formats are read.

An earlier format is described once, by a SELECT over its tables for each current table. A reader
turns these into temporary views, so it answers at once and writes nothing. A writer, and the
import of an export, copy the rows that the same statements give.
"""

import sqlite3
from pathlib import Path
from typing import NamedTuple

FORMAT_VERSION = 2


class EarlierFormat(NamedTuple):
    columns: dict[str, str]
    """The tables of that format, each with its columns in order."""
    selects: dict[str, str]
    """The rows of each current table. `{old}` stands before the name of an earlier table."""


EARLIER_FORMATS = {
    1: EarlierFormat(
        columns={
            "meta": "key, value",
            "files": "id, path, digest, stamp",
            "views": "id, file, digest, macro_lines",
            "symbols": "id, usr, scope, name, kind",
            "occurrences": "view, line, col, symbol, role, container",
            "details": "view, symbol, template_arguments, signature, snippet, result_type,"
            " comment, is_deprecated",
            "relations": "view, derived, base",
            "includes": "view, line, spelling, target",
            "commands": "id, words",
            "parses": "id, parent, command, roots, is_prefix, is_exact, is_stale, precompiled,"
            " precompiled_stamp",
            "parse_views": "parse, view",
            "errors": "parse, path, line, col, message",
            "units": "path, is_device, is_inferred, is_missing, key, choice, parse, is_pending",
            "lookups": "path, leads_to",
        },
        selects={
            "meta": "* FROM {old}meta",
            "files": "* FROM {old}files",
            "variants": "* FROM {old}views",
            "symbols": "*, 'cxx', NULL FROM {old}symbols",
            "occurrences": "* FROM {old}occurrences",
            "details": "* FROM {old}details",
            "relations": """view, derived, CASE WHEN derived IN (SELECT id FROM {old}symbols
                                WHERE kind IN ('method', 'destructor', 'conversion'))
                            THEN 'override' ELSE 'base' END, base, '' FROM {old}relations""",
            "includes": "* FROM {old}includes",
            "commands": "* FROM {old}commands",
            "parses": "id, parent, command, roots, 'cxx', 1, is_exact, is_stale FROM {old}parses",
            "parse_variants": "* FROM {old}parse_views",
            "errors": "rowid, * FROM {old}errors",
            "units": """path, 'default', 0, is_device, is_inferred, is_missing, key, choice, parse,
                        is_pending FROM {old}units""",
            "lookups": "* FROM {old}lookups",
        },
    ),
}


def create_tables(connection: sqlite3.Connection) -> None:
    connection.executescript(f"BEGIN; {_schema()}; COMMIT")


def column_names(connection: sqlite3.Connection, table: str) -> list[str]:
    query = "SELECT name FROM pragma_table_info(?)"
    return [name for (name,) in connection.execute(query, [table])]


def present_as_current(connection: sqlite3.Connection, version: int) -> None:
    """Give one connection the current tables, as temporary objects that hide the stored ones."""
    selects, current = EARLIER_FORMATS[version].selects, sqlite3.connect(":memory:")
    create_tables(current)
    tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    connection.execute("PRAGMA temp_store = MEMORY")
    for (table,) in current.execute(tables):
        named = f"{table} ({', '.join(column_names(current, table))})"
        if select := selects.get(table):
            connection.execute(f"CREATE TEMP VIEW {named} AS SELECT {select.format(old='main.')}")
        else:
            connection.execute(f"CREATE TEMP TABLE {named}")
    current.close()


def migrate(connection: sqlite3.Connection, version: int) -> None:
    """Rewrite the tables in one transaction. Foreign keys must not be enforced meanwhile."""
    earlier = EARLIER_FORMATS[version]
    indexes = connection.execute("SELECT name FROM sqlite_master WHERE type = 'index' AND sql > ''")
    statements = [
        *('DROP INDEX "{}"'.format(name.replace('"', '""')) for (name,) in indexes),
        *(f"ALTER TABLE {table} RENAME TO old_{table}" for table in earlier.columns),
        _schema(),
        *(f"INSERT INTO {t} SELECT {s.format(old='old_')}" for t, s in earlier.selects.items()),
        *(f"DROP TABLE old_{table}" for table in earlier.columns),
    ]
    connection.executescript(f"BEGIN; {';'.join(statements)}; COMMIT")


def _schema() -> str:
    tables = Path(__file__).with_name("schema.sql").read_text()
    return f"{tables}; PRAGMA user_version = {FORMAT_VERSION}"
