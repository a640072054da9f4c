"""Indexes a project's sources directly, without a build system or the command line."""

from dataclasses import dataclass, replace
from unittest import mock

from cindex.indexer.cxx.extractor import Extractor
from cindex.indexer.cxx.parse_task import ParseTask
from cindex.indexer.update import update_index
from cindex.libclang.binding import binding
from cindex.model.commands import CompileCommand
from cindex.store.database import Store
from cindex.store.symbols import dump_occurrences

# Replaces `@BALLAST@` in a header.
# The PCH planner counts this as code, so it makes a header worth precompiling. clang skips it.
BALLAST = "#if 0\n" + "x" * 300_000 + "\n#endif"
LANGUAGES = {".c": "c", ".cc": "c++", ".m": "objective-c"}


def header(name, body):
    """A guarded header that is large enough to be precompiled."""
    return f"//- {name}\n#pragma once\n{body}\n@BALLAST@\n"


def source(name, *lines):
    """A line that ends in `.h` becomes an `#include`."""
    lines = [f'#include "{line}"' if line.endswith(".h") else line for line in lines]
    return f"//- {name}\n" + "\n".join(lines) + "\n"


def typical_sources(*lines):
    return "".join(source(f"typical{n}.cc", *lines, f"int typical{n};") for n in range(3))


@dataclass(frozen=True)
class TaskWithBrokenCallback(ParseTask):
    """A parse in which one extractor callback raises. It is here so that a worker can import it."""

    callback: str = ""

    def __call__(self):
        with mock.patch.object(Extractor, self.callback, side_effect=ZeroDivisionError):
            return super().__call__()


def name_of_binding():
    """For a worker to run."""
    return binding.__name__


class Indexer:
    def __init__(self, project):
        self.project = project
        self.context = project.context()
        self.flags = ()

    def write(self, fixture):
        self.project.write(fixture)
        for header in self.project.root.rglob("*.h"):
            if "@BALLAST@" in (text := header.read_text(errors="replace")):
                header.write_text(text.replace("@BALLAST@", BALLAST))
        return self

    def entries(self):
        root = self.project.root
        flags = [flag.replace("@ROOT@", str(root)) for flag in self.flags]
        return [
            CompileCommand(
                str(root), str(source), "clang", ("-x", LANGUAGES[source.suffix], *flags)
            )
            for source in sorted(root.iterdir())
            if source.suffix in LANGUAGES
        ]

    def build(self, entries=None, **settings):
        context = replace(self.context, settings=replace(self.context.settings, **settings))
        self.indexed = update_index(context, {"default": entries or self.entries()})
        return self.indexed.status

    def dump(self):
        with Store.reading(self.context.workspace) as store:
            return list(dump_occurrences(store))

    def rows(self, query):
        with Store.reading(self.context.workspace) as store:
            return store.execute(query).fetchall()

    def shared_units(self):
        """The sources that were parsed on top of a PCH."""
        query = "SELECT path FROM units JOIN parses ON parses.id = parse WHERE parent NOT NULL"
        return {path.decode() for (path,) in self.rows(query)}

    def names(self, role="definition"):
        return {each["name"] for each in self.dump() if each["role"] == role}

    def assert_equals_exact(self):
        """Rebuilds the index from scratch with `--exact`, and asserts that nothing differs."""
        dump, status, rows = self.dump(), self.indexed.status, self._rows_of_sources()
        Store.discard(self.context.workspace)
        exact = self.build(exact=True)
        assert not self.shared_units()
        assert dump == self.dump()
        assert rows == self._rows_of_sources()
        assert status._replace(parsed_last_run=0) == exact._replace(parsed_last_run=0)

    def _rows_of_sources(self):
        """What the dump leaves out."""
        joins = """JOIN variants ON variants.id = variant JOIN files ON files.id = file
                   WHERE path IN (SELECT path FROM units)"""
        return {
            (table, path, *row)
            for table in ("locals", "name_references", "source_ranges")
            for path, _, *row in self.rows(f"SELECT path, {table}.* FROM {table} {joins}")
        }
