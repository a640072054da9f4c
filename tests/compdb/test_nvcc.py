"""Tests the translation of nvcc commands, in part against the output of a real nvcc."""

import random
import re
import shlex
import subprocess

import pytest
from support import need

from cindex.compdb.flags import gcc, nvcc
from cindex.compdb.flags.nvcc_options import OPTIONS_WITH_VALUE, OPTIONS_WITHOUT_VALUE


@pytest.fixture
def real_nvcc():
    return need("nvcc", "/usr/local/cuda/bin/nvcc")


def test_the_tables_hold_every_option_with_its_arity(real_nvcc):
    manual = subprocess.run([real_nvcc, "--help"], capture_output=True, text=True).stdout
    options = re.findall(r"^(--\S+) +(.*?) *\((-\S+)\)", manual, re.MULTILINE)
    assert len(options) > 100
    for long, value, short in options:
        # The help does not show that these two options take a value.
        takes_value = value or long in ("--dependency-output", "--qpp-config")
        table = OPTIONS_WITH_VALUE if takes_value else OPTIONS_WITHOUT_VALUE
        assert long in table
        assert short in table


def test_spelling_and_irrelevant_options_do_not_change_the_result():
    spellings = [
        ["-DA=1 -DB", "-D A=1,B", "--define-macro=A=1,B", "-D=A=1 --define-macro B"],
        ["-Ix -Iy", "-I=x,y", "--include-path x,y"],
        ["-isystem s", "-isystem=s", "--system-include s"],
        ["-std c++17", "--std=c++17"],
        [
            "-Xcompiler -fPIC,-DH",
            "'-Xcompiler=-fPIC -DH'",
            '--compiler-options ,\\"-fPIC\\",-DH',
            "-fPIC -Xcompiler -DH",
        ],
        [
            "-arch=sm_86",
            "--gpu-architecture compute_86 -code sm_89",
            "-gencode arch=compute_86,code=[sm_89]",
        ],
        ["-rdc=true", "-dc", "--relocatable-device-code true"],
    ]
    irrelevant = [
        "-Xptxas -O3",
        "-Xcudafe -DLOST",
        "-Xlinker=-DLOST",
        "-Werror all-warnings",
        "-Werror -Werror",
        "-t 2",
        "-t2",
        "-lineinfo",
        "-o a.o",
        "-maxrregcount 64",
        "-lcuda",
        "--keep-dir -Ix",
    ]
    expected = gcc.GccArguments(
        ("-DH", "-DA=1", "-DB"),
        (("-I", "x"), ("-I", "y"), ("-isystem", "s")),
        ("-fPIC", "-std=c++17"),
        None,
    )
    rng = random.Random(7)
    for _ in range(500):
        options = [rng.choice(ways) for ways in spellings]
        for extra in rng.choices(irrelevant, k=4):
            options.insert(rng.randrange(len(options) + 1), extra)
        host_arguments, cuda_options = nvcc.parse(shlex.split(" ".join(options)))
        assert gcc.parse(host_arguments) == expected
        assert cuda_options == nvcc.CudaOptions(("86",), is_relocatable=True)


@pytest.mark.parametrize(
    "options",
    [
        "-c a.cu",
        "-G -rdc=true --extended-lambda -arch=all -c a.cu",
        "-G -dopt on -ewp --expt-relaxed-constexpr -arch=all-major -c a.cu",
        "-default-stream per-thread -gencode arch=compute_90,code=sm_90 -arch=sm_80 -c a.cu",
        "-dlto -c a.cu",
        r"""'-DA="x,y"' '-DB=1\,2' -DC,D -Xcompiler -DE=1,-DF -x cu -c a.cpp""",
        "-rdc=true --extended-lambda -default-stream per-thread -c a.cpp",
    ],
)
def test_the_macros_are_those_of_a_dry_run(translator, real_nvcc, options):
    root = translator.project.write("//- a.cu\n//- a.cpp\n").root
    command = [real_nvcc, "--dryrun", *shlex.split(options)]
    steps = subprocess.run(command, cwd=root, capture_output=True, text=True).stderr.splitlines()
    host_pass = next(step for step in steps if "__NVCC__" in step and "__CUDA_ARCH__" not in step)
    expected = set(gcc.parse(shlex.split(host_pass)).macros) - {"-D__CUDACC__"}  # clang defines it.
    flags = translator.flags(f"{real_nvcc} {options}", trusted=[real_nvcc])
    assert {flag for flag in flags if flag.startswith("-D")} == expected


def test_nvcc_builtins_parse_in_the_host_and_device_passes(translator, real_nvcc):
    translator.project.write("""
        //- flags.rsp
        -I"my inc" -Xcompiler=-fopenmp,-mavx2,-fcf-protection,-fsanitize=address,-Wlogical-op
        //- my inc/tile.h
        constexpr int tile = 32;
        //- a.cu
        #include "tile.h"
        #include <cuda/std/type_traits>
        __managed__ int total;
        __global__ void __maxnreg__(32) add(int *values) { __stcs(values, __ldca(values) + total); }
        int run(int *values, long n) {
          add<<<dim3{n}, min(tile, 64u)>>>(values);
          assert(!isnan(1.f));
          return fprintf(stderr, "%d", total);
        }
        auto twice = [] __device__ (int x) { return 2 * x; };
        constexpr bool is_special = __nv_is_extended_host_device_lambda_closure_type(int);
        #if __CUDA_ARCH__
        static_assert(__CUDA_ARCH__ == 1200 && __CUDA_ARCH_SPECIFIC__ == 1200);
        __device__ int next(int *p) { return __nv_atomic_fetch_add(p, 1, __NV_ATOMIC_RELAXED); }
        #endif
    """)
    entry = translator.assert_parses(
        f"{real_nvcc} -optf flags.rsp --extended-lambda -arch=sm_120a -c a.cu"
    )
    assert translator.clang_errors(entry, "--cuda-device-only") == ""
    assert translator.clangd_errors(entry) == ""


@pytest.mark.parametrize(
    ("requested", "expected"),
    [("sm_88", "sm_87"), ("compute_90a", "sm_90a"), ("sm_100f", "sm_90"), ("sm_20", "sm_35")],
)
def test_clang_gets_an_architecture_that_it_knows(translator, real_nvcc, requested, expected):
    assert f"--cuda-gpu-arch={expected}" in translator.flags(f"nvcc -arch={requested} -c a.cu")


def test_an_absent_nvcc_falls_back_to_the_default_toolkit(translator, real_nvcc, capsys):
    flags = translator.flags("nvcc -arch=native -c a.cu")
    assert capsys.readouterr().err == ""
    assert translator.flags("/opt/gone/bin/nvcc -arch=native -c a.cu") == flags
    assert "/opt/gone/bin/nvcc is absent" in capsys.readouterr().err


def test_an_untrusted_nvcc_is_not_run_and_its_headers_give_the_version(translator):
    root = translator.project.write("""
        //- cuda/bin/nvcc
        #!/bin/sh
        touch @ROOT@/ran
        //- cuda/include/cuda.h
        #define CUDA_VERSION 11080
    """).root
    (root / "cuda/bin/nvcc").chmod(0o755)
    flags = translator.flags("cuda/bin/nvcc -ccbin cuda/bin/nvcc -c a.cu")
    assert {"-D__CUDACC_VER_MAJOR__=11", "-D__CUDACC_VER_MINOR__=8"} <= set(flags)
    assert {f"--cuda-path={root}/cuda", "--cuda-gpu-arch=sm_52"} <= set(flags)
    assert not (root / "ran").exists()


def test_a_clang_cuda_command_gets_no_nvcc_macros(translator, real_nvcc):
    translator.project.write("//- a.cu\n#ifdef __NVCC__\n#error\n#endif\n__global__ void k() {}\n")
    entry = translator.assert_parses(
        "clang++ --offload-arch=sm_86 --cuda-device-only -fgpu-rdc -c a.cu"
    )
    assert {"--cuda-gpu-arch=sm_86", "--cuda-host-only", "-fgpu-rdc"} <= set(entry.flags)
