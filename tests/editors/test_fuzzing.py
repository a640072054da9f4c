"""Parsers refuse damaged input with a clear error, and never crash."""

from contextlib import suppress

import pytest
from fuzzing import fuzz

from cindex.editors.jsonc import Document, Malformed


def edit_json(text, file):
    with suppress(Malformed):
        document = Document(text)
        if isinstance(document.get(), dict):
            document.add((), 1, "added")
            assert Document(document.text).get()["added"] == 1


PARSERS = {
    "jsonc": (edit_json, '{\n  // Note.\n  "a": [1.5e3, "\\u00e9", {"b": null},], /* c */\n}\n'),
}


@pytest.mark.parametrize("name", PARSERS)
def test_a_damaged_sample(name, tmp_path):
    fuzz(*PARSERS[name], tmp_path)
