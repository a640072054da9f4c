"""Directories with no build system."""

from support import need


def test_headers_are_found_wherever_they_lie(project):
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


def test_cuda_and_the_host_code_beside_it(project):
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


def test_an_unconfigured_project_is_told_how_to_get_its_real_flags(project):
    project.write("//- configure\n//- a.c\n")
    assert "run ./configure" in project.run("build", "--no-index").stderr


def test_too_many_sources_are_refused(project):
    for number in range(2001):
        (project.root / f"{number}.c").touch()
    assert "over 2,000 sources" in project.run("build", status=2).stderr
