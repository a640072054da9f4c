"""The JSONC editor rejects damaged input with a JsoncError, and never crashes."""

from contextlib import suppress

from fuzzing import fuzz

from cindex.editors.jsonc import JsoncDocument, JsoncError

SAMPLE = '{\n  // Note.\n  "a": [1.5e3, "\\u00e9", {"b": null},], /* c */\n}\n'


def append_a_member(text, file):
    with suppress(JsoncError):
        document = JsoncDocument(text)
        if isinstance(document.get(), dict):
            document.append((), 1, "added")
            assert JsoncDocument(document.text).get()["added"] == 1


def test_damaged_jsonc_is_edited_or_rejected(tmp_path):
    fuzz(append_a_member, SAMPLE, tmp_path)
