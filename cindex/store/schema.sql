-- The index. Its version is store.FORMAT_VERSION, kept in `PRAGMA user_version`.
-- Paths are BLOBs (they need not be UTF-8), with links resolved, relative when inside the checkout.

CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    path BLOB NOT NULL UNIQUE,
    digest TEXT,  -- Of the content that its views were made from.
    stamp TEXT    -- Its size and times when it was last seen to have that content.
);

-- One way in which a file parses. The facts below belong to a view, which parses share.
CREATE TABLE views (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    file INTEGER NOT NULL REFERENCES files,
    digest TEXT NOT NULL,       -- Of its facts.
    macro_lines TEXT NOT NULL,  -- A JSON list of the lines of its active `#define`s.
    UNIQUE (file, digest)
);

CREATE TABLE symbols (
    id INTEGER PRIMARY KEY,  -- The first 8 bytes of the SHA-1 of the USR, as in clangd.
    usr TEXT NOT NULL,
    scope TEXT NOT NULL,     -- 'a::b::', or ''.
    name TEXT NOT NULL,
    kind TEXT NOT NULL
);
CREATE INDEX symbols_by_name ON symbols (name);

CREATE TABLE occurrences (
    view INTEGER NOT NULL,       -- As a foreign key, it would make each insert keep a journal.
    line INTEGER NOT NULL,
    col INTEGER NOT NULL,        -- In bytes, from 1.
    symbol INTEGER NOT NULL,
    role INTEGER NOT NULL,       -- Bits from roles.py.
    container INTEGER NOT NULL,  -- The enclosing symbol, or 0.
    PRIMARY KEY (view, line, col, symbol, role, container)
) WITHOUT ROWID;
CREATE INDEX occurrences_by_symbol ON occurrences (symbol, role);

-- facts.Details, for what a header declares outside classes, and for specializations.
CREATE TABLE details (
    view INTEGER NOT NULL REFERENCES views ON DELETE CASCADE,
    symbol INTEGER NOT NULL,
    template_arguments TEXT NOT NULL,
    signature TEXT NOT NULL,
    snippet TEXT NOT NULL,
    result_type TEXT NOT NULL,
    comment TEXT NOT NULL,
    is_deprecated INTEGER NOT NULL,
    PRIMARY KEY (view, symbol)
) WITHOUT ROWID;

-- `derived` is a class that has the base `base`, or a method that overrides it.
CREATE TABLE relations (
    view INTEGER NOT NULL REFERENCES views ON DELETE CASCADE,
    derived INTEGER NOT NULL,
    base INTEGER NOT NULL,
    PRIMARY KEY (view, derived, base)
) WITHOUT ROWID;
CREATE INDEX relations_by_base ON relations (base);

-- The directives that were active, also those whose file a guard then skipped.
CREATE TABLE includes (
    view INTEGER NOT NULL REFERENCES views ON DELETE CASCADE,
    line INTEGER NOT NULL,           -- 0 for a name that `__has_include` asks about.
    spelling BLOB NOT NULL,          -- With its opening quote or bracket: `"a.h`, `<vector`.
    target INTEGER REFERENCES files  -- NULL if it was not found.
);
CREATE INDEX includes_by_view ON includes (view);
CREATE INDEX includes_by_target ON includes (target);

-- A driver and its flags, as a JSON list, with `${root}` for the checkout.
CREATE TABLE commands (id INTEGER PRIMARY KEY, words TEXT NOT NULL UNIQUE);

-- One run of clang, on a source or on a prefix of headers that sources share.
-- All that a unit includes is in the views of its parse and of that parse's ancestors.
CREATE TABLE parses (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    parent INTEGER REFERENCES parses,  -- The prefix that it was parsed on top of.
    command INTEGER NOT NULL REFERENCES commands,
    -- A JSON list of the paths entered from outside any file: forced includes, then the source
    -- or the prefix's headers.
    roots TEXT NOT NULL,
    is_prefix INTEGER NOT NULL,
    is_exact INTEGER NOT NULL,
    is_stale INTEGER NOT NULL DEFAULT 0,
    precompiled TEXT,       -- For a prefix, the name of its file in .cindex/prefixes,
    precompiled_stamp TEXT  -- and that file's size and times.
);
CREATE INDEX parses_by_parent ON parses (parent);

CREATE TABLE parse_views (
    parse INTEGER NOT NULL REFERENCES parses ON DELETE CASCADE,
    view INTEGER NOT NULL REFERENCES views ON DELETE CASCADE,
    PRIMARY KEY (parse, view)
) WITHOUT ROWID;
CREATE INDEX parse_views_by_view ON parse_views (view);

-- The first errors of a parse, in order.
CREATE TABLE errors (
    parse INTEGER NOT NULL REFERENCES parses ON DELETE CASCADE,
    path BLOB NOT NULL,  -- Empty for the command line.
    line INTEGER NOT NULL,
    col INTEGER NOT NULL,
    message TEXT NOT NULL
);
CREATE INDEX errors_by_parse ON errors (parse);

CREATE TABLE units (
    path BLOB NOT NULL,          -- As its entry spells it.
    is_device INTEGER NOT NULL,  -- CUDA's second pass, which adds facts but is not counted.
    is_inferred INTEGER NOT NULL,
    is_missing INTEGER NOT NULL,  -- Absent or empty.
    key TEXT NOT NULL,            -- A digest of its commands.
    choice INTEGER NOT NULL DEFAULT 0,  -- 0 for the entry, N for its Nth alternative.
    parse INTEGER REFERENCES parses,
    is_pending INTEGER NOT NULL DEFAULT 1,
    PRIMARY KEY (path, is_device)
) WITHOUT ROWID;
CREATE INDEX units_by_parse ON units (parse);

-- What searches for includes met besides files. If one changes, they may find other files.
CREATE TABLE lookups (
    path BLOB PRIMARY KEY,
    leads_to BLOB  -- The real path of a link or of what `__has_include` found; else NULL.
) WITHOUT ROWID;
