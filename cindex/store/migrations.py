"""The format version of the index, and how earlier formats are read.

For each earlier format, SELECTs produce the rows of the current tables from the old tables. A
reader uses these statements as temporary views, so it answers at once and writes nothing. To
migrate an index, or an export that is being imported, the selected rows are copied into new tables.
"""

import sqlite3
from pathlib import Path
from typing import NamedTuple

FORMAT_VERSION = 3


class EarlierFormat(NamedTuple):
    columns: dict[str, str]
    """The tables of that format, each with its columns in order."""
    selects: dict[str, str]
    """By current table. A table with no SELECT is empty. `{old}` is the old tables' prefix."""


_COLUMNS_OF_FORMAT_2 = {
    "meta": "key, value",
    "files": "id, path, digest, stamp",
    "variants": "id, file, digest, macro_lines",
    "symbols": "id, usr, scope, name, kind, language, clangd_id",
    "occurrences": "variant, line, col, symbol, role, container",
    "source_ranges": "variant, line, col, symbol, start_line, start_col, end_line, end_col",
    "details": "variant, symbol, template_arguments, signature, snippet, result_type, comment,"
    " is_deprecated",
    "relations": "variant, source, kind, target, label",
    "includes": "variant, line, spelling, target",
    "commands": "id, arguments",
    "parses": "id, parent, command, roots, language, extractor_version, is_exact, is_stale",
    "parse_variants": "parse, variant",
    "errors": "id, parse, path, line, col, message",
    "units": "path, configuration, ordinal, is_device, is_inferred, is_missing, commands_digest,"
    " choice, parse, is_pending",
    "lookups": "path, real_path",
    "pch_files": "parse, name, stamp",
}

EARLIER_FORMATS = {
    1: EarlierFormat(
        columns={
            "meta": "key, value",
            "files": "id, path, digest, stamp",
            "views": "id, file, digest, macro_lines",
            "symbols": "id INTEGER PRIMARY KEY, usr, scope, name, kind",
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
            "meta": "SELECT * FROM {old}meta",
            "files": "SELECT * FROM {old}files",
            "variants": "SELECT *, 0 AS is_implicit FROM {old}views",
            "symbols": "SELECT *, 'cxx' AS language, NULL AS clangd_id FROM {old}symbols",
            "occurrences": "SELECT * FROM {old}occurrences",
            "details": "SELECT * FROM {old}details",
            "relations": """SELECT view, derived,
                CASE WHEN (SELECT kind FROM {old}symbols WHERE id = derived)
                    IN ('method', 'destructor', 'conversion') THEN 'override' ELSE 'base' END,
                base, '' AS label FROM {old}relations""",
            "includes": "SELECT * FROM {old}includes",
            "commands": "SELECT * FROM {old}commands",
            "parses": """SELECT id, parent, command, roots, 'cxx' AS language,
                1 AS extractor_version, is_exact, is_stale FROM {old}parses""",
            "parse_variants": "SELECT * FROM {old}parse_views",
            "errors": "SELECT rowid, * FROM {old}errors",
            "units": """SELECT path, 'default' AS configuration, 0 AS ordinal, is_device,
                is_inferred, is_missing, key, choice, parse, is_pending FROM {old}units""",
            "lookups": "SELECT * FROM {old}lookups",
        },
    ),
    2: EarlierFormat(
        columns=_COLUMNS_OF_FORMAT_2,
        selects={table: f"SELECT * FROM {{old}}{table}" for table in _COLUMNS_OF_FORMAT_2}
        | {"variants": "SELECT *, 0 AS is_implicit FROM {old}variants"},
    ),
}


def create_tables(connection: sqlite3.Connection) -> None:
    connection.executescript(f"BEGIN; {_schema()}; COMMIT")


def column_names(connection: sqlite3.Connection, table: str) -> list[str]:
    query = "SELECT name FROM pragma_table_info(?)"
    return [name for (name,) in connection.execute(query, [table])]


def present_as_current(connection: sqlite3.Connection, version: int) -> None:
    """Give one connection the current tables, as temporary objects that hide the stored ones."""
    current = sqlite3.connect(":memory:")
    create_tables(current)
    tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    connection.execute("PRAGMA temp_store = MEMORY")
    for (table,) in current.execute(tables):
        named = f"{table} ({', '.join(column_names(current, table))})"
        if select := EARLIER_FORMATS[version].selects.get(table):
            connection.execute(f"CREATE TEMP VIEW {named} AS {select.format(old='main.')}")
        else:
            connection.execute(f"CREATE TEMP TABLE {named}")
    current.close()


def migrate(connection: sqlite3.Connection, version: int) -> None:
    """Rewrite the tables in one transaction. Foreign keys must not be enforced meanwhile."""
    earlier = EARLIER_FORMATS[version]
    # Index names would collide with the new schema's. Automatic indexes have no `sql`.
    query = "SELECT name FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL"
    indexes = connection.execute(query)
    statements = [
        *('DROP INDEX "{}"'.format(name.replace('"', '""')) for (name,) in indexes),
        *(f"ALTER TABLE {table} RENAME TO old_{table}" for table in earlier.columns),
        _schema(),
        *(f"INSERT INTO {t} {s.format(old='old_')}" for t, s in earlier.selects.items()),
        *(f"DROP TABLE old_{table}" for table in earlier.columns),
    ]
    connection.executescript(f"BEGIN; {';'.join(statements)}; COMMIT")


def _schema() -> str:
    tables = Path(__file__).with_name("schema.sql").read_text()
    return f"{tables}; PRAGMA user_version = {FORMAT_VERSION}"
