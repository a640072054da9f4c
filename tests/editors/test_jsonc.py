"""Edits to JSON with comments, on documents laid out at random."""

import json
import random
import re

from cindex.editors.jsonc import Document

GAPS = ["", "", " ", "\n", "\n\t", " /* c, ] */ ", " // c, }\n"]
SCALARS = [1, -2.5, True, None, "", "a // b", 'q"/*', "é\\"]


def random_value(chance, depth):
    if depth > 2 or (depth and chance.random() < 0.4):
        return chance.choice(SCALARS)
    values = [random_value(chance, depth + 1) for _ in range(chance.randrange(4))]
    return values if chance.random() < 0.5 else {f"k{at}": each for at, each in enumerate(values)}


def laid_out(chance, value):
    def gap():
        return chance.choice(GAPS)

    if isinstance(value, dict):
        items = [f'"{key}"{gap()}:{gap()}{laid_out(chance, each)}' for key, each in value.items()]
    elif isinstance(value, list):
        items = [laid_out(chance, each) for each in value]
    else:
        return json.dumps(value)
    opener, closer = "{}" if isinstance(value, dict) else "[]"
    trailing = "," if items and chance.random() < 0.5 else ""
    return opener + ",".join(gap() + item + gap() for item in items) + trailing + gap() + closer


def comments(text):
    return re.findall(r"/\* c, \] \*/|// c, \}", text)


def test_edits_change_the_value_as_asked_and_keep_the_comments():
    chance = random.Random(8)
    for _ in range(1000):
        value, new = random_value(chance, 0), random_value(chance, 1)
        document = Document(text := laid_out(chance, value))
        assert document.get() == value
        is_list = isinstance(value, list)
        document.add((), new, None if is_list else "new")
        assert document.get() == ([*value, new] if is_list else {**value, "new": new})
        document.remove([len(value) if is_list else "new"])
        assert document.get() == value
        assert comments(document.text) == comments(text)
        if value:
            step = chance.choice(list(range(len(value)) if is_list else value))
            document.remove([step])
            del value[step]
            assert document.get() == value


def test_strict_json_stays_strict():
    document = Document('{"a": [1], "b": {}}')
    document.add(["a"], {"c": []})
    document.add(["b"], 2, "d")
    document.remove(["a", 0])
    document.remove(["b"])
    assert json.loads(document.text) == {"a": [{"c": []}]}


def test_a_file_of_only_comments_is_an_empty_object():
    document = Document("// nothing yet")
    document.add((), 1, "a")
    assert document.text == '// nothing yet\n{\n    "a": 1\n}\n'
