"""Tests reading compilation databases, including damaged and hand-edited files."""

import json
import os

import pytest

from cindex.base.errors import CindexError
from cindex.base.report import Reporter
from cindex.compdb.io import read
from cindex.compdb.io.read import read_database
from cindex.model.commands import RawCommand

ENTRY = {"directory": "/p", "file": "é.c", "command": 'gcc "-DA=[1,] // x" -c é.c'}
COMMAND = RawCommand("/p", "é.c", ("gcc", "-DA=[1,] // x", "-c", "é.c"))
ENTRY_JSON = json.dumps(ENTRY, ensure_ascii=False, indent=1)
CLEAN = f"[\n{ENTRY_JSON}\n]"


@pytest.fixture
def commands_in(tmp_path):
    def commands(content):
        path = tmp_path / "commands.json"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_database(path, Reporter())

    return commands


SAVED_FORMS = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "powershell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-be"),
    "trailing commas": f"[{ENTRY_JSON[:-1]},}},\n]",
    "comments": f'// "made" by a script\n[/* one */{ENTRY_JSON}, // the last\n]',
    "coloured by jq": CLEAN.replace('"file"', '\x1b[34;1m"file"\x1b[0m'),
    "coloured command": CLEAN.replace("gcc", "\\u001b[1mgcc\\u001b[0m"),
    "fragments of clang -MJ": f"{ENTRY_JSON},\n",
    "unknown keys": json.dumps([{**ENTRY, "output": "a.o", "note": {"by": [1]}}]),
    "arguments": json.dumps([{**ENTRY, "command": "ignored", "arguments": COMMAND.arguments}]),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_database_reads_alike_however_it_was_saved(commands_in, form):
    assert commands_in(SAVED_FORMS[form]) == [COMMAND]


def test_relative_directories_start_at_the_database(commands_in, tmp_path):
    commands = commands_in(
        json.dumps([{**ENTRY, "directory": "b/../c"}, {**ENTRY, "directory": None}])
    )
    assert [command.directory for command in commands] == [f"{tmp_path}/c", str(tmp_path)]


def test_a_name_that_is_not_utf8_is_indexed_but_left_out_of_the_database(project):
    name = os.fsdecode(b"caf\xe9.c")
    (project.root / name).write_text("int answer;")
    project.write("//- plain.c\nint plain;\n")
    entry = b'{"file": "%s", "command": "cc -c %s"}'
    entries = (entry % (each, each) for each in (b"caf\xe9.c", b"plain.c"))
    (project.root / "raw.json").write_bytes(b"[%s]" % b",".join(entries))
    said = project.run("build", "--from", "raw.json", "--clangd", "none").stderr
    assert f"not UTF-8, such as {project.root}/{name}" in said
    assert list(project.database()) == ["plain.c"]
    assert project.places("def", "answer") == [f"{name}:1"]


def test_no_break_spaces_in_a_command_separate_arguments(tmp_path, capsys):
    command = "cc\xa0-DA\u202f-DB='x\xa0y' -c\xa0my\xa0file.c"
    (tmp_path / "raw.json").write_text(json.dumps([{"file": "my\xa0file.c", "command": command}]))
    [entry] = read_database(tmp_path / "raw.json", Reporter())
    assert entry.arguments == ("cc", "-DA", "-DB=x\xa0y", "-c", "my\xa0file.c")
    assert "no-break spaces" in capsys.readouterr().err


@pytest.mark.parametrize(
    "bad",
    [
        7,
        {"command": "gcc -c a.c"},
        {"file": "a.c"},
        {"file": "a.c", "command": "  "},
        {"file": "a.c", "arguments": ["gcc", 1]},
        {"file": "a.c", "command": "gcc -I\0"},
        {"file": "\ud800.c", "command": "gcc"},
        {"file": "a.c", "command": "gcc", "directory": 3},
    ],
)
def test_only_the_bad_entry_is_left_out(commands_in, capsys, bad):
    assert commands_in(json.dumps([ENTRY, bad, ENTRY])) == [COMMAND, COMMAND]
    assert "entry 2 " in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("[]", "its list is empty"),
        ("[{}]", 'entry 1 has no "file"'),
        ("3", "holds no list"),
        (CLEAN[:-2], ":6:2: the file is cut short"),
        (CLEAN[:30], ":4:2: the file is cut short"),
        ('[\n{"file" "a.c"}]', ":2:9: not JSON"),
        ("[" * 200_000, "nested too deeply"),
    ],
    ids=range(8),
)
def test_an_unusable_file_is_refused_with_the_error_location(commands_in, content, message):
    with pytest.raises(CindexError, match=message):
        commands_in(content)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(read.MAX_BYTES + 1)
    with pytest.raises(CindexError, match="larger than the limit"):
        read_database(tmp_path / "huge.json", Reporter())


@pytest.mark.parametrize("broken", ['[{"file": ', '[{"file": "a.S", "command": "gcc -c a.S"}]'])
def test_the_last_good_database_stays(project, broken):
    project.write('//- a.c\n//- raw.json\n[{"file": "a.c", "command": "gcc -c a.c"}]')
    project.run("build", "--from", "raw.json", "--no-index")
    good = project.database()
    (project.root / "raw.json").write_text(broken)
    project.run("build", "--no-index", status=2)
    assert project.database() == good
