"""Small projects to debug, and helpers that build them."""

import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

from support import Project, need

NAME_WITH_QUOTES = 'it\'s a "big" $one'
# CMake and nvcc themselves fail in a directory with a double quote or a dollar in its name.
NAME_WITH_SPACES = "it's a (big) one"

EXTENSION = """
    //- csrc/fast.cpp
    #include <Python.h>
    #include <vector>
    namespace calc { inline namespace v2 { namespace {
    long total(const std::vector<long> &terms) {
      return terms[0] + terms[1];
    }
    }}
    long twice(long value) {
      return total({value, value});
    }
    }
    static PyObject *twice(PyObject *, PyObject *value) {
      return PyLong_FromLong(calc::twice(PyLong_AsLong(value)));
    }
    static PyMethodDef methods[] = {{"twice", twice, METH_O, nullptr}, {}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", nullptr, -1, methods};
    PyMODINIT_FUNC PyInit_fast() { return PyModule_Create(&module); }
    //- use it's.py
    import sys, mylib
    print(mylib.double(21), sys.argv[1:])
"""
SCRIPT = "use it's.py"

OPERATORS = """
    //- csrc/ops.cpp
    #include <Python.h>
    namespace ops { namespace {
    template <class T> PyObject *Negate(PyObject *, PyObject *value) {
      return PyLong_FromLong(-T(PyLong_AsLong(value)));
    }
    }
    /* é😀 */ PyObject *Twice(PyObject *, PyObject *value) {
      return PyLong_FromLong(2 * PyLong_AsLong(value));
    }
    }
    static PyMethodDef methods[] = {
        {"negate", (PyCFunction)ops::Negate<long>, METH_O}, {"twice", ops::Twice, METH_O}, {}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_ops", nullptr, -1, methods};
    PyMODINIT_FUNC PyInit__ops() { return PyModule_Create(&module); }
    //- use.py
    import _ops
    print("é😀😀😀😀", _ops.twice(21))
    print(_ops.negate(1))
    def only_python(): pass
"""

CUDA_PROJECT = """
    //- CMakeLists.txt
    cmake_minimum_required(VERSION 3.20)
    project(kernels CUDA)
    add_executable(fill src/fill.cu)
    target_include_directories(fill PRIVATE "my include")
    target_compile_definitions(fill PRIVATE GREETING="two words")
    target_compile_options(fill PRIVATE --extended-lambda -O3)
    //- my include/size.h
    constexpr int size = 4;
    //- src/fill.cu
    #include "size.h"
    template <class F> __global__ void apply(F f) { f(); }
    const char *greeting = GREETING;
    int main() {
      apply<<<1, size>>>([] __device__ {});
    }
    #ifdef __CUDACC_DEBUG__
    int has_device_debug = 1;
    #endif
"""


def need_cuda():
    need("nvcc", "/usr/local/cuda/bin/nvcc")
    need("cuda-gdb", "/usr/local/cuda/bin/cuda-gdb")


def make_environment(directory):
    """Create a virtual environment, and return its interpreter and its site-packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", directory], check=True)
    return directory / "bin/python", next(directory.glob("lib/python*/site-packages"))


def install_extension(project, packages, *flags):
    """Compile EXTENSION as the module `fast`, and add a package `mylib` that calls it."""
    (packages / "mylib").mkdir(exist_ok=True)
    (packages / "mylib/__init__.py").write_text(
        "import fast\ndef double(value):\n    return fast.twice(value)\n"
    )
    include = f"-I{sysconfig.get_paths()['include']}"
    output = ["-shared", "-fPIC", "-o", Path(packages, "fast.so")]
    subprocess.run(["g++", include, *flags, project.root / "csrc/fast.cpp", *output], check=True)


def indexed_operators(root):
    """A checkout of OPERATORS, with its index."""
    project = Project(root).write(OPERATORS)
    project.run("build", "--strict")
    return project


def compile_operators(project, *flags):
    include = f"-I{sysconfig.get_paths()['include']}"
    project.call("g++", include, *flags, "csrc/ops.cpp", "-shared", "-fPIC", "-o", "_ops.so")


def sandbox_prefix(root, remote_root):
    """An --exec prefix for a sandbox with the local programs and the checkout at `remote_root`."""
    mounts = ["--dev-bind", "/", "/", "--tmpfs", "/tmp", "--bind", str(root), remote_root]
    return shlex.join([need("bwrap"), *mounts, "--die-with-parent", "--chdir", remote_root])
