"""Which functions the breakpoints on kernels stop in, with the real gdb."""

import re
import subprocess

import pytest
from support import Project, need

from cindex.base.errors import CindexError
from cindex.debugging.kernels import Kernel, kernel_breakpoint_commands

# Each function prints a word, by which the tests tell where gdb had stopped.
PROGRAM = """
    //- my kernels.cc
    #define KERNEL __attribute__((noipa))
    extern "C" int puts(const char *);
    namespace phi {
    template <class T> KERNEL void Add(T) { puts("ran template"); }
    namespace sparse { KERNEL void Add(int) { puts("ran namesake"); } }
    namespace { KERNEL void Hidden() { puts("ran anonymous"); } }
    inline namespace AVX2 { KERNEL void Fast() { puts("ran inline"); } }
    template <class T> struct Op { KERNEL void Compute() { puts("ran method"); } };
    }
    namespace other { KERNEL void Fast() { puts("ran unindexed"); } }
    template <class T> KERNEL void Global(T) { puts("ran global"); }
    void (*volatile bound)();
    KERNEL void bind() { bound = [] { puts("ran lambda"); }; puts("ran binding"); }
    int main() {
      phi::Add(1.0); phi::sparse::Add(1); phi::Hidden(); phi::Fast(); phi::Op<int>().Compute();
      other::Fast(); Global(1); bind(); bound();
    }
"""
FILE = "my kernels.cc"
KERNELS = [
    Kernel("phi::Add", "function", FILE, 4, frozenset({"phi::sparse::Add"})),
    Kernel("phi::Hidden", "function", FILE, 6),
    Kernel("phi::Fast", "function", FILE, 7),
    Kernel("phi::Op::Compute", "method", FILE, 8),
    Kernel("Global", "function", FILE, 11),
    Kernel("", "lambda", FILE, 13),
]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    need("gdb")
    project = Project(tmp_path_factory.mktemp("kernels").resolve()).write(PROGRAM)
    project.call("g++", "-O2", FILE, "-o", "wheel")
    project.call("g++", "-O2", "-g", FILE, "-o", "with-lines")
    yield project
    project.close()


def run_gdb(program, executable, kernels, has_python, stops=12):
    commands = ["set breakpoint pending on", "set exec-wrapper stdbuf -oL"]
    commands += kernel_breakpoint_commands(program.context(), kernels, has_python)
    commands += ["run", *["continue"] * stops]
    flags = [flag for command in commands for flag in ("-ex", command)]
    return subprocess.run(
        ["gdb", "-batch", "-nx", *flags, executable],
        cwd=program.root,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ).stdout


@pytest.mark.parametrize(
    ("executable", "has_python", "expected"),
    [
        ("wheel", True, "template anonymous inline method global"),
        ("with-lines", True, "template anonymous inline method global lambda"),
        ("wheel", False, "template anonymous method global"),
        ("with-lines", False, "template anonymous inline method global binding lambda"),
    ],
)
def test_gdb_stops_in_each_kind_of_kernel_and_in_no_namesake(
    program, executable, has_python, expected
):
    output = run_gdb(program, executable, KERNELS, has_python)
    stopped = re.findall(r"^Breakpoint [\d.]+, .*?^ran (\w+)", output, re.MULTILINE | re.DOTALL)
    assert stopped == expected.split(), output
    assert "cindex:" not in output


def test_a_run_without_a_stop_is_explained(program):
    output = run_gdb(program, "wheel", KERNELS[-1:], has_python=True, stops=0)
    assert "No library that was loaded has one of the kernels" in output
    assert "a lambda only in a library that was built with `-g`" in output


@pytest.mark.parametrize("has_python", [True, False])
def test_names_from_an_index_never_become_gdb_commands(project, has_python):
    unsafe = [
        Kernel("f if $_shell(1)", "function", "a.cc", 1),
        Kernel("f\nshell id", "function", "a.cc", 1),
        Kernel("", "lambda", "a\nshell id\n.cc", 1),
        Kernel("", "lambda", "a':1 if $_shell(\"id\") '.cc", 1),
    ]
    context = project.context()
    with pytest.raises(CindexError, match="No kernel has a name that gdb accepts"):
        kernel_breakpoint_commands(context, unsafe, has_python)
    safe = Kernel("safe", "function", "a\nshell id\n.cc", 1)
    commands = "".join(kernel_breakpoint_commands(context, [*unsafe, safe], has_python))
    assert "safe" in commands and "shell" not in commands
