"""`cindex debug cuda`. Host code needs no GPU."""

from editors import samples
from support import Project


def test_a_file_is_linked_with_others_and_stops_in_main(tmp_path):
    samples.need_cuda()
    project = Project(tmp_path.resolve() / samples.AWKWARD).write("""
        //- Makefile
        all:
        \tcd src && nvcc -dc -O3 -I../lib -DSTEP=3 -Xcompiler -fPIC -o step.o "the step.cu"
        //- lib/step.h
        int step();
        //- src/the step.cu
        #include "step.h"
        int step() { return STEP; }
        //- main.cpp
        #include "step.h"
        int main() { return step(); }
    """)
    start = ("debug", "cuda", "src/the step.cu", "--batch")
    assert "is not a whole program" in project.run(*start, status=2).stderr
    said = project.run(*start, "--with", "main.cpp", "--ex", "continue").stdout
    assert "int main() { return step(); }" in said
    assert "exited with code 03" in said
