"""Small projects to debug."""

import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

from support import need

AWKWARD = 'it\'s a "big" $one'
# CMake and nvcc themselves fail in a directory with a double quote or a dollar in its name.
SPACED = "it's a (big) one"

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
    """A virtual environment: its interpreter, and its directory of packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", directory], check=True)
    return directory / "bin/python", next(directory.glob("lib/python*/site-packages"))


def install_extension(project, packages, *flags):
    """As the package `mylib`, whose Python code calls the module `fast`."""
    (packages / "mylib").mkdir(exist_ok=True)
    (packages / "mylib/__init__.py").write_text(
        "import fast\ndef double(value):\n    return fast.twice(value)\n"
    )
    include = f"-I{sysconfig.get_paths()['include']}"
    output = ["-shared", "-fPIC", "-o", Path(packages, "fast.so")]
    subprocess.run(["g++", include, *flags, project.root / "csrc/fast.cpp", *output], check=True)


def sandbox(root, there):
    """An --exec prefix whose far side has this machine's programs, and the checkout elsewhere."""
    words = [need("bwrap"), "--dev-bind", "/", "/", "--tmpfs", "/tmp", "--bind", str(root), there]
    return shlex.join([*words, "--die-with-parent", "--chdir", there])
