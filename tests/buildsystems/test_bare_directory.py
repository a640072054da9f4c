"""Commands are guessed for a directory that has no build system."""

from support import need


def test_include_directories_are_guessed_and_included_sources_are_not_units(project):
    project.write("""
        //- src/main.cpp
        #include <string.h>
        #include <geo/point.h>
        #include "part.cpp"
        template <class T> concept Any = true;
        int main() { return Point{}.x + strlen(""); }
        //- src/part.cpp
        Point origin;
        //- include/geo/point.h
        #include "scalar.h"
        struct Point { Scalar x; };
        //- util/scalar.h
        using Scalar = int;
        //- compat/string.h
        #error not the system's
        //- build/CMakeCache.txt
        //- build/probe.c
        //- .hidden/old.c
    """)
    project.run("build", "--strict")
    assert project.json("status")["units"] == 1
    assert project.places("def", "origin") == ["src/part.cpp:1"]


def test_cuda_sources_and_host_code_find_the_toolkit(project):
    need("nvcc", "/usr/local/cuda/bin/nvcc")
    project.write("""
        //- k.cu
        __global__ void fill() {}
        void run() { fill<<<1, 1>>>(); }
        //- main.cpp
        #include <cuda_runtime.h>
        int main() { return cudaDeviceSynchronize(); }
    """)
    project.run("build", "--strict")
    assert project.places("callers", "fill") == ["k.cu:2"]


def test_an_unsupported_build_file_causes_advice_to_give_its_log(project):
    project.write("//- SConstruct\n//- a.c\n")
    assert "there is a SConstruct: for the real flags" in project.run("build", "--no-index").stderr


def test_too_many_sources_are_refused(project):
    for number in range(2001):
        (project.root / f"{number}.c").touch()
    assert "over 2,000 sources" in project.run("build", status=2).stderr


def test_excluded_sources_do_not_count_towards_the_limit(project):
    project.write('//- main.c\n#include "part.c"\n//- vendor/part.c\n')
    for number in range(2001):
        (project.root / f"vendor/{number}.c").touch()
    project.run("build", "--no-index", "--exclude", "vendor")
    assert list(project.database()) == ["main.c"]
    assert f"-I{project.root}/vendor" in project.database()["main.c"]
    assert "leaves out every source" in project.run("build", "--exclude", "*.c", status=2).stderr
