"""Our parsers, on samples that are damaged at random. Each may refuse, but only in its own way."""

import json
import os
import random
from contextlib import suppress

import pytest

from cindex.buildsystems.cmake.generated.includes import includes_of
from cindex.buildsystems.cmake.profiles import read_profile, shipped_folder
from cindex.buildsystems.make.log import LogReader
from cindex.compdb import gcc, nvcc, words
from cindex.compdb.read import read_database
from cindex.deps import urls
from cindex.editors.jsonc import Document, Malformed
from cindex.errors import CindexError
from cindex.index.comments import Comments
from cindex.index.donors.excerpt import Excerpt
from cindex.index.search_path import Disk, SearchPath
from cindex.index.sharing.forecast import Forecast, Outlines
from cindex.index.sharing.needs import Needs
from cindex.libclang.probes import Environment
from cindex.report import Reporter

CASES = int(os.environ.get("CINDEX_FUZZ_CASES", 300))
NOISE = [*"\"'\\`$#{}()[]<>,:;=@/*-&|!% \t\r\n\0é²\udcff", "\\\n", "null", "0", "[]", "{}", "##"]

SOURCE = r"""#ifndef GUARD
#define GUARD
#define JOIN(a, b) a##b
#define NAME <sample>
#if defined(A) && JOIN(1, 0) / (2 << 1) > 0x1u || __has_include("sample")
#include NAME
#elif !B ? 1 : 'c'
#pragma pop_macro("NAME")
#else
#undef JOIN
#endif
/** Text. */ namespace n { const char* s = R"x(")x"; // More.
#include "sample"
}
#endif
"""
LOG = r"""make[1]: Entering directory '/r/a b'
cd sub && CC=gcc; $CC -DA=\"x\" `pkg` $(cat f) -c 'a b.c' -o a.o 2>&1 | tee log
if test -f a.c; then sh -c "g++ -I${X:-y} -c a.cc"; fi; (cd ..; nvcc -c k.cu) # end
make[1]: Leaving directory '/r/a b'
"""
COMMAND = (
    """-x cu -DA="b c" -I inc -isystem=/s -Wp,-DB,-MD,f -Xcompiler '-fPIC,-O2' -std=c++17"""
    " -gencode arch=compute_80,code=sm_80 --include a.h -Xclang -load -o a.o -c a.cu"
)
ENTRY = {"directory": "/r", "file": "a.c", "output": "a.o"}
DATABASE = json.dumps([{**ENTRY, "command": "cc -c a.c"}, {**ENTRY, "arguments": ["cc", "a.c"]}])


def scan_source(text, file):
    search = SearchPath([], Environment([], [str(file.parent)], [], {"B": " 1"}), Disk())
    forecast = Forecast(search, Outlines())
    Needs(forecast, [forecast.add_source(str(file))])
    includes_of(str(file))
    comments = Comments(file.read_bytes())
    for line in range(1, text.count("\n") + 2):
        comments.of(line, 20, "variable")
    excerpt = Excerpt(text, text.count("\n"), {6: "<sample>"})
    excerpt.text(with_code=True)
    excerpt.blanking_macros_of(text)


def read_log(text, file):
    LogReader(file, Reporter(), starts=["/r"], exists=lambda path: True).read(text)


def read_command(text, file):
    for split in (words.split_shell, words.split_response_file, words.split_windows):
        gcc.parse(split(text), "a.cu")
        nvcc.parse(split(text))


def read_url(text, file):
    for function in (urls.redact, urls.repository_key, urls.base_name, urls.layouts):
        function(text)
    urls.resolve("../other.git", text)


def edit_json(text, file):
    with suppress(Malformed):
        document = Document(text)
        if isinstance(document.get(), dict):
            document.add((), 1, "added")
            assert Document(document.text).get()["added"] == 1


PARSERS = {
    "source": (scan_source, SOURCE),
    "log": (read_log, LOG),
    "command": (read_command, COMMAND),
    "url": (read_url, "https://me:secret@[::1]:8443/a%20b/c.git?d=e#f"),
    "jsonc": (edit_json, '{\n  // Note.\n  "a": [1.5e3, "\\u00e9", {"b": null},], /* c */\n}\n'),
    "database": (lambda text, file: read_database(file, Reporter()), DATABASE),
    "profile": (
        lambda text, file: read_profile(file),
        json.dumps(json.loads((shipped_folder() / "paddle.json").read_text())),
    ),
}


def damaged(text, chance):
    for _ in range(chance.randint(1, 4)):
        start = chance.randrange(len(text) + 1)
        end = start + chance.choice([0, 0, 1, 1, 3, 12, 60])
        elsewhere = chance.randrange(len(text) + 1)
        insert = chance.choice(["", chance.choice(NOISE), text[elsewhere : elsewhere + 9]])
        text = text[:start] + insert + text[end:]
    return text


@pytest.mark.parametrize("name", PARSERS)
def test_a_damaged_sample(name, tmp_path):
    (parser, sample), chance, file = PARSERS[name], random.Random(0), tmp_path / "sample"
    file.write_text(sample)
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
