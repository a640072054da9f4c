"""Parsers refuse damaged input with a clear error, and never crash."""

import json
import os

import pytest
from fuzzing import fuzz

from cindex.base.report import Reporter
from cindex.compdb.flags import gcc, nvcc
from cindex.compdb.io import quoting
from cindex.compdb.io.read import read_database
from cindex.hosts import LocalHost, ProcessResult
from cindex.toolchain import compilers, cuda

COMMAND = (
    """-x cu -DA="b c" -I inc -isystem=/s -Wp,-DB,-MD,f -Xcompiler '-fPIC,-O2' -std=c++17"""
    " -gencode arch=compute_80,code=sm_80 --include a.h -Xclang -load -o a.o -c a.cu"
)
ENTRY = {"directory": "/r", "file": "a.c", "output": "a.o"}
DATABASE = json.dumps([{**ENTRY, "command": "cc -c a.c"}, {**ENTRY, "arguments": ["cc", "a.c"]}])
COMPILER_OUTPUT = """release 12.4, V12.4.131
#$ _HERE_=/cuda/bin
#$ INCLUDES="-I/cuda/bin/../include" -I/other
Target: x86_64-linux-gnu
#include <...> search starts here:
 /usr/lib/gcc/12/../include
End of search list.
#define __cplusplus 201402L
"""


def read_command(text, file):
    for split in (quoting.split_shell, quoting.split_response_file, quoting.split_windows):
        gcc.parse(split(text), "a.cu")
        nvcc.parse(split(text))


def read_compiler_output(text, file):
    host = LocalHost()
    host.probe = lambda *arguments, **options: ProcessResult(0, text)
    host.real_path = os.path.normpath
    compilers.probe_compiler(host, "cc", "c++", [])
    cuda.probe_toolkit(host, "/cuda/bin/nvcc")


PARSERS = {
    "command": (read_command, COMMAND),
    "database": (lambda text, file: read_database(file, Reporter()), DATABASE),
    "compiler": (read_compiler_output, COMPILER_OUTPUT),
}


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_never_crashes_a_parser(name, tmp_path):
    fuzz(*PARSERS[name], tmp_path)
