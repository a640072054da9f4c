"""Parsers refuse damaged input with a clear error, and never crash."""

import pytest
from fuzzing import fuzz

from cindex.base.report import Reporter
from cindex.buildsystems.make.log import LogReader

LOG = r"""make[1]: Entering directory '/r/a b'
cd sub && CC=gcc; $CC -DA=\"x\" `pkg` $(cat f) -c 'a b.c' -o a.o 2>&1 | tee log
if test -f a.c; then sh -c "g++ -I${X:-y} -c a.cc"; fi; (cd ..; nvcc -c k.cu) # end
make[1]: Leaving directory '/r/a b'
"""


def read_log(text, file):
    LogReader(file, Reporter(), starts=["/r"], exists=lambda path: True).read(text)


PARSERS = {
    "log": (read_log, LOG),
}


@pytest.mark.parametrize("name", PARSERS)
def test_a_damaged_sample(name, tmp_path):
    fuzz(*PARSERS[name], tmp_path)
