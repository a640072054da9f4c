"""Runs a parser on samples that are damaged at random."""

import json
import os
import random
from contextlib import suppress

from cindex.base.errors import CindexError

CASES = int(os.environ.get("CINDEX_FUZZ_CASES", 300))

NOISE = [*"\"'\\`$#{}()[]<>,:;=@/*-&|!% \t\r\n\0é²\udcff", "\\\n", "null", "0", "[]", "{}", "##"]

ODD_VALUES = [None, True, -1, "", "/", "../x", "\0", "\ud800", "a{9999999999}", [], [[]], [1], {}]


def copy_to(file, name):
    (copy := file.parent / name).parent.mkdir(parents=True, exist_ok=True)
    copy.write_bytes(file.read_bytes())


def assert_usable(*texts):
    """As a path, an argument or an environment variable."""
    assert all(b"\0" not in os.fsencode(text) for text in texts)


def with_odd_value(value, chance):
    if not value or not isinstance(value, dict | list) or chance.random() < 0.15:
        return chance.choice(ODD_VALUES)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = with_odd_value(value[key], chance)
    return value


def damaged(text, chance):
    if chance.random() < 0.3:  # Noise seldom leaves JSON that parses.
        with suppress(ValueError):
            return json.dumps(with_odd_value(json.loads(text), chance))
    for _ in range(chance.randint(1, 4)):
        start = chance.randrange(len(text) + 1)
        end = start + chance.choice([0, 0, 1, 1, 3, 12, 60])
        elsewhere = chance.randrange(len(text) + 1)
        insert = chance.choice(["", chance.choice(NOISE), text[elsewhere : elsewhere + 9]])
        text = text[:start] + insert + text[end:]
    return text


def fuzz(parser, sample, tmp_path):
    """The parser may refuse a damaged sample, but only with a CindexError."""
    chance, file = random.Random(0), tmp_path / "sample"
    file.write_bytes(os.fsencode(sample))
    parser(sample, file)
    for _ in range(CASES):
        text = damaged(sample, chance)
        file.write_bytes(os.fsencode(text))
        try:
            parser(text, file)
        except CindexError:
            pass
        except Exception as error:
            raise AssertionError(ascii(text)) from error
