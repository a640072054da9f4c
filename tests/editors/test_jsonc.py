"""Edits to JSON with comments, on documents with random layouts."""

import json
import random
import re

from cindex.editors.jsonc import JsoncDocument

SPACES_AND_COMMENTS = ["", "", " ", "\n", "\n\t", " /* c, ] */ ", " // c, }\n"]
SCALARS = [1, -2.5, True, None, "", "a // b", 'q"/*', "é\\"]


def random_value(rng, depth):
    if depth > 2 or (depth and rng.random() < 0.4):
        return rng.choice(SCALARS)
    values = [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return (
        values if rng.random() < 0.5 else {f"k{index}": each for index, each in enumerate(values)}
    )


def format_randomly(rng, value):
    def gap():
        return rng.choice(SPACES_AND_COMMENTS)

    if isinstance(value, dict):
        items = [
            f'"{key}"{gap()}:{gap()}{format_randomly(rng, each)}' for key, each in value.items()
        ]
    elif isinstance(value, list):
        items = [format_randomly(rng, each) for each in value]
    else:
        return json.dumps(value)
    opener, closer = "{}" if isinstance(value, dict) else "[]"
    trailing = "," if items and rng.random() < 0.5 else ""
    return opener + ",".join(gap() + item + gap() for item in items) + trailing + gap() + closer


def comments(text):
    return re.findall(r"/\* c, \] \*/|// c, \}", text)


def test_edits_change_the_value_as_asked_and_keep_the_comments():
    rng = random.Random(8)
    for _ in range(1000):
        value, new = random_value(rng, 0), random_value(rng, 1)
        document = JsoncDocument(text := format_randomly(rng, value))
        assert document.get() == value
        is_list = isinstance(value, list)
        document.append((), new, None if is_list else "new")
        assert document.get() == ([*value, new] if is_list else {**value, "new": new})
        document.remove([len(value) if is_list else "new"])
        assert document.get() == value
        assert comments(document.text) == comments(text)
        if value:
            key = rng.choice(list(range(len(value)) if is_list else value))
            document.remove([key])
            del value[key]
            assert document.get() == value


def test_strict_json_stays_strict():
    document = JsoncDocument('{"a": [1], "b": {}}')
    document.append(["a"], {"c": []})
    document.append(["b"], 2, "d")
    document.remove(["a", 0])
    document.remove(["b"])
    assert json.loads(document.text) == {"a": [{"c": []}]}


def test_a_file_of_only_comments_is_an_empty_object():
    document = JsoncDocument("// nothing yet")
    document.append((), 1, "a")
    assert document.text == '// nothing yet\n{\n    "a": 1\n}\n'
