import json
import shlex
import subprocess

import pytest
from support import need

from cindex.compdb.io.write import write_database
from cindex.compdb.translate import translate
from cindex.model.commands import BuildCommands, RawCommand


class Translator:
    """Translates command lines in a project, and checks the entries with clang and clangd."""

    def __init__(self, project):
        self.project = project
        self.root = str(project.root)

    def entries(self, *lines, directory="@ROOT@", trusted=(), **settings):
        """Translate the lines and write the database. The last argument of a line is its source."""
        commands = []
        for line in lines:
            arguments = tuple(shlex.split(self.expand_root(line)))
            commands.append(RawCommand(self.expand_root(directory), arguments[-1], arguments))
        context = self.project.context(**settings)
        entries = translate(context, BuildCommands(commands, trusted_drivers=frozenset(trusted)))
        write_database(context, entries)
        return entries

    def flags(self, line, **options):
        [entry] = self.entries(line, **options)
        return entry.flags

    def expand_root(self, text):
        return text.replace("@ROOT@", self.root)

    def clang_errors(self, entry, *more_flags):
        command = [entry.driver, *entry.flags, *more_flags, "-fsyntax-only", entry.file]
        result = _run(command, executable=need("clang-22"), cwd=entry.directory)
        return result.stderr if result.returncode else ""

    def clangd_errors(self, entry):
        result = _run([need("clangd-22"), f"--check={entry.file}", "--check-locations=false"])
        assert "Compile command from CDB" in result.stderr
        return result.stderr if result.returncode else ""

    def assert_parses(self, line, **options):
        """Translate one command, assert that its entry parses, and return the entry."""
        [entry] = self.entries(line, **options)
        assert self.clang_errors(entry) == ""
        return entry

    def write_raw_database(self, entries):
        path = self.project.root / "raw.json"
        path.write_text(self.expand_root(json.dumps(entries)))
        return path


def _run(command, **options):
    return subprocess.run(command, capture_output=True, text=True, errors="replace", **options)


@pytest.fixture
def translator(project):
    return Translator(project)
