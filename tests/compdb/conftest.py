import json
import shlex
import subprocess

import pytest
from support import need

from cindex.compdb.io.write import write_database
from cindex.compdb.translate import translate
from cindex.model.commands import BuildCommands, RawCommand


class Translation:
    """Translates command lines in a project, and has clang's tools judge the result."""

    def __init__(self, project):
        self.project = project
        self.root = str(project.root)

    def entries(self, *lines, directory="@ROOT@", trusted=(), **settings):
        """The last word of a line is its source."""
        commands = []
        for line in lines:
            words = tuple(shlex.split(self.rooted(line)))
            commands.append(RawCommand(self.rooted(directory), words[-1], words))
        context = self.project.context(**settings)
        entries = translate(context, BuildCommands(commands, trusted_drivers=frozenset(trusted)))
        write_database(context, entries)
        return entries

    def flags(self, line, **options):
        [entry] = self.entries(line, **options)
        return entry.flags

    def rooted(self, text):
        return text.replace("@ROOT@", self.root)

    def errors(self, entry, *more_flags):
        command = [entry.driver, *entry.flags, *more_flags, "-fsyntax-only", entry.file]
        judged = _run(command, executable=need("clang-22"), cwd=entry.directory)
        return judged.stderr if judged.returncode else ""

    def editor_errors(self, entry):
        judged = _run([need("clangd-22"), f"--check={entry.file}", "--check-locations=false"])
        assert "Compile command from CDB" in judged.stderr
        return judged.stderr if judged.returncode else ""

    def check(self, line, **options):
        """Assert that the entry of a command parses."""
        [entry] = self.entries(line, **options)
        assert self.errors(entry) == ""
        return entry

    def save(self, entries):
        path = self.project.root / "raw.json"
        path.write_text(self.rooted(json.dumps(entries)))
        return path


def _run(command, **options):
    return subprocess.run(command, capture_output=True, text=True, errors="replace", **options)


@pytest.fixture
def translation(project):
    return Translation(project)
