"""The make log parser never crashes on damaged input."""

from fuzzing import fuzz

from cindex.base.report import Reporter
from cindex.buildsystems.make.log import MakeLogParser

LOG = r"""make[1]: Entering directory '/r/a b'
cd sub && CC=gcc; $CC -DA=\"x\" `pkg` $(cat f) -c 'a b.c' -o a.o 2>&1 | tee log
if test -f a.c; then sh -c "g++ -I${X:-y} -c a.cc"; fi; (cd ..; nvcc -c k.cu) # end
make[1]: Leaving directory '/r/a b'
"""


def parse_log(text, file):
    MakeLogParser(file, Reporter(), ["/r"], file_exists=lambda path: True).parse(text)


def test_a_damaged_log_does_not_crash_the_parser(tmp_path):
    fuzz(parse_log, LOG, tmp_path)
