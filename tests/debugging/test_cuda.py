"""`cindex debug cuda`. The tests stop only in host code, so they need no GPU."""

from editors import samples
from support import Project


def test_a_file_is_linked_with_others_and_stops_in_main(tmp_path):
    samples.need_cuda()
    project = Project(tmp_path.resolve() / samples.NAME_WITH_QUOTES).write("""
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
    command = ("debug", "cuda", "src/the step.cu", "--batch")
    assert "is not a whole program" in project.run(*command, status=2).stderr
    output = project.run(*command, "--with", "main.cpp", "--ex", "continue").stdout
    assert "int main() { return step(); }" in output
    assert "exited with code 03" in output
