"""Conversions between the editor's positions and the index's."""

import pytest
from lsprotocol import types
from pygls.workspace import PositionCodec

from cindex.servers.lsp import hover
from cindex.servers.lsp.documents import Document


def open_document(tmp_path, saved, shown, encoding="utf-16"):
    path = tmp_path / "a.py"
    path.write_bytes(saved.encode())
    return Document(str(path), path.as_uri(), shown, PositionCodec(encoding))


def cursor_in(text):
    lines = text.partition("|")[0].split("\n")
    return types.Position(len(lines) - 1, len(lines[-1]))


@pytest.mark.parametrize(("encoding", "start"), [("utf-8", 12), ("utf-16", 9), ("utf-32", 8)])
def test_columns_are_converted_in_each_encoding(tmp_path, encoding, start):
    shown = "\f# \u2028\r\nf('é😀', add)\r\n"
    document = open_document(tmp_path, f"\ufeff{shown}", shown, encoding)
    assert document.index_position(types.Position(1, start)) == f"{document.path}:2:13"
    name = types.Range(types.Position(1, start), types.Position(1, start + 3))
    assert document.location(2, 13).range == name


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("import m\nm.a|dd(1)\nm.sub(2)\n", "2:4"),
        ("import m\nm.add|(1)\nm.sub(2)\n", "2:5"),
        ("# new\n\nimport m\nm.add(1)\nm.|sub(2)\n# new\n", "3:3"),
        ("m.|sub(2)\n", "3:3"),
        ("import m\nif x:\n    y = m.|add(1, 2)\nm.sub(2)\n", "2:3"),
        ("import m\nm.|mul(1)\nm.sub(2)\n", None),
        ("import m\nother.|add(1)\nm.sub(2)\n", None),
        ("import m\nm.add(1)\nm.sub(2)\nm.|add(3)\n", None),
        ("import m\nm.add(1)|\nm.sub(2)\n", None),
        ("import m\nm.add(1)\nm.sub(2)\n\n\n|", None),
    ],
)
def test_the_cursor_is_found_in_the_saved_file_or_not_at_all(tmp_path, shown, expected):
    document = open_document(tmp_path, "import m\nm.add(1)\nm.sub(2)\n", shown.replace("|", ""))
    found = document.index_position(cursor_in(shown))
    assert found == (expected and f"{document.path}:{expected}")


def test_a_result_follows_unsaved_edits(tmp_path):
    document = open_document(tmp_path, "a()\nb()\nc()\nd()\n", "\n\na()\nc()\n  d(1)\n")
    assert document.location(1, 1).range.start == types.Position(2, 0)
    assert document.location(4, 1).range.start == types.Position(4, 2)
    assert document.location(2, 1) is None
    assert document.nearest_location(2, 1).range.start == types.Position(3, 0)


def test_names_in_a_hover_stay_text():
    step = hover.HoverStep("kernel `f`<T>", "a/__init__[1].py:3", "file:///a(b).py#L3")
    assert hover.as_markdown([step], ["![x](y) needs\n`cindex build --config a_b`."]) == (
        "- `kernel 'f'<T>` [a/\\_\\_init\\_\\_\\[1\\].py:3](file:///a%28b%29.py#L3)\n\n"
        "\\!\\[x\\](y) needs `cindex build --config a_b`."
    )
