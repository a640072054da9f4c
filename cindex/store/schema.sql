-- The index. `PRAGMA user_version` holds the format version, which is in migrations.py.
--
--   configuration -< unit >- parse >-< variant >- file
--                                      variant -< occurrences, relations, includes, ...
--
-- Paths are BLOBs, because they need not be UTF-8. They have symbolic links resolved, and are
-- relative when inside the checkout. Lines and columns count from 1, and columns count bytes.

CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    path BLOB NOT NULL UNIQUE,
    digest TEXT,  -- Of the content that its variants were extracted from. NULL if it has none.
    stamp TEXT    -- Its size and times when it was last seen with that content.
);

-- A file's facts (its occurrences, relations, includes...) in one parse. Macros can make them
-- differ between parses. Parses that extract the same facts share the variant.
CREATE TABLE variants (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    file INTEGER NOT NULL REFERENCES files,
    digest TEXT NOT NULL,       -- Of the facts, and of the extractor's version.
    macro_lines TEXT NOT NULL,  -- A JSON list of the lines of the active `#define` directives.
    -- An implicit variant adds the facts of code that the compiler supplies: implicit calls,
    -- implicit members, and instantiations. A parse can have these for the files of its PCH too.
    is_implicit INTEGER NOT NULL,
    UNIQUE (file, digest)
);

CREATE TABLE symbols (
    id INTEGER PRIMARY KEY,  -- See `symbol_id` in model/facts.py.
    usr TEXT NOT NULL,
    scope TEXT NOT NULL,     -- 'a::b::', or ''.
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    language TEXT NOT NULL,
    clangd_id INTEGER        -- The hash of the USR alone, where `id` differs from it.
);
CREATE INDEX symbols_by_name ON symbols (name);

CREATE TABLE occurrences (
    variant INTEGER NOT NULL,    -- No foreign key: with one, every insert would keep a journal.
    line INTEGER NOT NULL,
    col INTEGER NOT NULL,
    symbol INTEGER NOT NULL,
    role INTEGER NOT NULL,       -- The bits in model/symbols.py: read, write, call, implicit, ...
    container INTEGER NOT NULL,  -- The enclosing symbol, or 0.
    PRIMARY KEY (variant, line, col, symbol, role, container)
) WITHOUT ROWID;
CREATE INDEX occurrences_by_symbol ON occurrences (symbol, role);

-- References of which only the name is known. A query finds the symbol.
CREATE TABLE name_references (
    variant INTEGER NOT NULL REFERENCES variants ON DELETE CASCADE,
    line INTEGER NOT NULL,
    col INTEGER NOT NULL,
    name TEXT NOT NULL,
    -- 'macro': in a macro's body or arguments, where only a macro of that name counts.
    -- 'condition': in `#if`, `#undef` or the like. 'attribute': in an attribute's arguments.
    place TEXT NOT NULL,
    role INTEGER NOT NULL,
    container INTEGER NOT NULL,
    PRIMARY KEY (variant, line, col, name, place, role, container)
) WITHOUT ROWID;
CREATE INDEX name_references_by_name ON name_references (name);

-- Local variables, parameters and template parameters, which have no symbols.
CREATE TABLE locals (
    variant INTEGER PRIMARY KEY REFERENCES variants ON DELETE CASCADE,
    -- JSON, with a list for each local: the line and column of its declaration, then of each use.
    positions TEXT NOT NULL
);

-- The names in code that the index lacks, so that a query can say so. Exports leave this out.
CREATE TABLE unindexed_code (
    path BLOB PRIMARY KEY,  -- Every source and header of the checkout has a row.
    state TEXT NOT NULL,    -- A digest of the content and of the variants that the row is for.
    reason TEXT NOT NULL,   -- See `UnindexedReason` in store/unindexed_code.py.
    names TEXT NOT NULL     -- Each name has a space before it and after it.
);

-- The whole text of the declaration whose name is at `line` and `col`. Only for the checkout.
CREATE TABLE source_ranges (
    variant INTEGER NOT NULL REFERENCES variants ON DELETE CASCADE,
    line INTEGER NOT NULL,
    col INTEGER NOT NULL,
    symbol INTEGER NOT NULL,
    start_line INTEGER NOT NULL,
    start_col INTEGER NOT NULL,
    end_line INTEGER NOT NULL,
    end_col INTEGER NOT NULL,
    PRIMARY KEY (variant, line, col, symbol)
) WITHOUT ROWID;

-- `SymbolDetails`, for what a header declares outside classes, and for specializations.
CREATE TABLE details (
    variant INTEGER NOT NULL REFERENCES variants ON DELETE CASCADE,
    symbol INTEGER NOT NULL,
    template_arguments TEXT NOT NULL,
    signature TEXT NOT NULL,
    snippet TEXT NOT NULL,
    result_type TEXT NOT NULL,
    comment TEXT NOT NULL,
    is_deprecated INTEGER NOT NULL,
    PRIMARY KEY (variant, symbol)
) WITHOUT ROWID;

-- 'base': the class `source` derives from `target`. 'override': the method `source` overrides
-- `target`. The two symbols need not have the same language.
CREATE TABLE relations (
    variant INTEGER NOT NULL REFERENCES variants ON DELETE CASCADE,
    source INTEGER NOT NULL,
    kind TEXT NOT NULL,
    target INTEGER NOT NULL,
    label TEXT NOT NULL DEFAULT '',  -- For kinds that hold under a condition, such as a backend.
    PRIMARY KEY (variant, source, kind, target, label)
) WITHOUT ROWID;
CREATE INDEX relations_by_source ON relations (source);
CREATE INDEX relations_by_target ON relations (target);

-- The files that clang does not parse: Python modules, the schemas of operators, and the C++ files
-- whose unindexed code has registrations.
CREATE TABLE linked_files (
    id INTEGER PRIMARY KEY,
    path BLOB NOT NULL UNIQUE,
    language TEXT NOT NULL,
    context TEXT NOT NULL,  -- A digest of all that its facts depend on, other than its content.
    digest TEXT,
    stamp TEXT,
    error TEXT NOT NULL     -- Why it could not be read, or ''.
);

-- See model/links.py. A link belongs to a variant or to a linked file.
CREATE TABLE links (
    variant INTEGER REFERENCES variants ON DELETE CASCADE,
    file INTEGER REFERENCES linked_files ON DELETE CASCADE,
    line INTEGER NOT NULL,
    col INTEGER NOT NULL,
    source TEXT NOT NULL,
    role TEXT NOT NULL,
    target TEXT NOT NULL,
    backend TEXT NOT NULL,
    data_type TEXT NOT NULL,
    source_key TEXT NOT NULL,
    target_key TEXT NOT NULL
);
CREATE INDEX links_by_variant ON links (variant);
CREATE INDEX links_by_file ON links (file);
CREATE INDEX links_by_source ON links (source_key);
CREATE INDEX links_by_target ON links (target_key);

-- See model/python_facts.py. A key is the last part of a dotted name.
CREATE TABLE python_names (
    file INTEGER NOT NULL REFERENCES linked_files ON DELETE CASCADE,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    target TEXT NOT NULL,
    line INTEGER NOT NULL,
    col INTEGER NOT NULL,
    start_line INTEGER NOT NULL,
    start_col INTEGER NOT NULL,
    end_line INTEGER NOT NULL,
    end_col INTEGER NOT NULL,
    symbol INTEGER,          -- The ID in results. NULL unless this is a definition.
    name_key TEXT NOT NULL,
    renamed_key TEXT         -- The key of the target, if it differs from that of the name.
);
CREATE INDEX python_names_by_file ON python_names (file);
CREATE INDEX python_names_by_name ON python_names (name_key, name);
CREATE INDEX python_names_by_symbol ON python_names (symbol) WHERE symbol NOT NULL;
CREATE INDEX python_names_by_target ON python_names (renamed_key) WHERE renamed_key NOT NULL;

CREATE TABLE python_uses (
    file INTEGER NOT NULL REFERENCES linked_files ON DELETE CASCADE,
    name TEXT NOT NULL,
    name_key TEXT NOT NULL,
    positions TEXT NOT NULL  -- A JSON list with the four numbers of each `PythonUse`.
);
CREATE INDEX python_uses_by_file ON python_uses (file);
CREATE INDEX python_uses_by_name ON python_uses (name_key);

-- The active `#include` directives, even those whose file was skipped because of its guard.
CREATE TABLE includes (
    variant INTEGER NOT NULL REFERENCES variants ON DELETE CASCADE,
    line INTEGER NOT NULL,           -- 0 for a name that `__has_include` asks about.
    spelling BLOB NOT NULL,          -- With its opening quote or bracket: `"a.h`, `<vector`.
    target INTEGER REFERENCES files  -- NULL if the file was not found.
);
CREATE INDEX includes_by_variant ON includes (variant);
CREATE INDEX includes_by_target ON includes (target);

-- A driver and its flags as a JSON list, with `${root}` for the checkout.
CREATE TABLE commands (id INTEGER PRIMARY KEY, arguments TEXT NOT NULL UNIQUE);

-- One run of an extractor. A parse can continue another, as a source continues its PCH. The facts
-- of a unit are then the variants of its parse and of all that parse's ancestors.
CREATE TABLE parses (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    parent INTEGER REFERENCES parses,
    command INTEGER NOT NULL REFERENCES commands,
    roots TEXT NOT NULL,     -- `ParseResult.roots`, as a JSON list.
    language TEXT NOT NULL,  -- Says which extractor ran.
    extractor_version INTEGER NOT NULL,
    is_exact INTEGER NOT NULL,
    is_stale INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX parses_by_parent ON parses (parent);

CREATE TABLE parse_variants (
    parse INTEGER NOT NULL REFERENCES parses ON DELETE CASCADE,
    variant INTEGER NOT NULL REFERENCES variants ON DELETE CASCADE,
    PRIMARY KEY (parse, variant)
) WITHOUT ROWID;
CREATE INDEX parse_variants_by_variant ON parse_variants (variant);

CREATE TABLE errors (
    id INTEGER PRIMARY KEY,  -- Keeps the order in which clang reported them.
    parse INTEGER NOT NULL REFERENCES parses ON DELETE CASCADE,
    path BLOB NOT NULL,      -- Empty for the command line.
    line INTEGER NOT NULL,
    col INTEGER NOT NULL,
    message TEXT NOT NULL
);
CREATE INDEX errors_by_parse ON errors (parse);

-- A source with one compile command of one build configuration.
CREATE TABLE units (
    path BLOB NOT NULL,           -- As its compile command spells it.
    configuration TEXT NOT NULL,
    ordinal INTEGER NOT NULL,     -- Numbers the commands of one source in a configuration, from 0.
    is_device INTEGER NOT NULL,   -- CUDA's device pass, which adds facts but is not counted.
    is_inferred INTEGER NOT NULL, -- The build does not list the source.
    is_missing INTEGER NOT NULL,  -- The source is absent or empty.
    commands_digest TEXT NOT NULL,
    choice INTEGER NOT NULL DEFAULT 0,  -- N if its Nth alternative command was used, else 0.
    parse INTEGER REFERENCES parses,
    is_pending INTEGER NOT NULL DEFAULT 1,
    PRIMARY KEY (path, configuration, ordinal, is_device)
) WITHOUT ROWID;
CREATE INDEX units_by_parse ON units (parse);

-- Paths that include searches tried and that are not in `files`. When one of them changes, an
-- `#include` may find another file.
CREATE TABLE lookups (
    path BLOB PRIMARY KEY,
    real_path BLOB  -- Of a link, or of a file that `__has_include` found. NULL if it was absent.
) WITHOUT ROWID;

-- The PCH that a parse was saved as. Only the PCH strategy uses this, and exports leave it out.
CREATE TABLE pch_files (
    parse INTEGER PRIMARY KEY REFERENCES parses ON DELETE CASCADE,
    name TEXT NOT NULL,
    stamp TEXT
);
