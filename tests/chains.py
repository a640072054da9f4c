"""Helpers for the tests of `cindex op` and of the other queries that reach into Python."""

import json
import os
from contextlib import contextmanager

from support import Project

from cindex.api import open_snapshot
from cindex.workspace.checkout import Workspace


class IndexedProject(Project):
    """Answers in the test's own process, which is much faster than the command line."""

    def build(self, *flags, sources=None, config=()):
        """Indexes the `.cc` files, or these sources, with these compiler flags."""
        found = sorted(str(each.relative_to(self.root)) for each in self.root.rglob("*.cc"))
        entries = [
            {
                "directory": str(self.root),
                "file": source,
                "arguments": ["c++", "-std=c++17", "-I.", *flags, "-c", source],
            }
            for source in sources or found
        ]
        database = self.root / f"commands{''.join(config[1:])}.json"
        database.write_text(json.dumps(entries))
        self.run("build", "--from", database, "--no-infer", "--clangd", "none", "--strict", *config)
        return self

    @contextmanager
    def index(self, configuration=None):
        with open_snapshot(Workspace(self.root), configuration) as index:
            yield index

    def at(self, file, text):
        """FILE:LINE:COLUMN of the `^` in `text`, which without it is written once in the file."""
        content, offset = (self.root / file).read_bytes(), text.encode().index(b"^")
        wanted = text.replace("^", "").encode()
        assert content.count(wanted) == 1
        before = content[: content.index(wanted) + offset].split(b"\n")
        return f"{file}:{len(before)}:{len(before[-1]) + 1}"

    def chain(self, name, backend=None, configuration=None):
        with self.index(configuration) as index:
            return index.operator(name, backend)

    def steps(self, name, *roles, **options):
        """Each step as `FILE: TEXT`, for these roles or for all."""
        return [
            f"{os.path.relpath(step.file, self.root)}: {step.describe()}"
            for step in self.chain(name, **options).steps
            if step.role in roles or not roles
        ]

    def kernels(self, name, **options):
        return [each.name for each in self.chain(name, **options).steps if each.role == "kernel"]

    def ask(self, query, name):
        """The results of a query as `FILE: NAME [VIA]`."""
        with self.index() as index:
            return [
                f"{os.path.relpath(each.file, self.root)}: {each.name}"
                + (f" [{each.via}]" if each.via else "")
                for each in getattr(index, query)(name)
            ]

    def text_at(self, result):
        """The rest of the line at which a step or a result is."""
        with open(result.file, "rb") as file:
            return file.read().splitlines()[result.line - 1][result.column - 1 :].decode()


def indexed_project(tmp_path_factory, fixture):
    return IndexedProject(tmp_path_factory.mktemp("project").resolve()).write(fixture)
