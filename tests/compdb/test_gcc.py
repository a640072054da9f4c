"""Tests the translation of commands for GCC, clang and cross compilers."""

import os
import random

import pytest

from cindex.compdb.flags import gcc, msvc
from cindex.libclang import probes
from cindex.toolchain.compilers import is_compiler, parse_driver_name

MOCK_DRIVER = """
    //- tc/bin/arm-none-eabi-gcc
    #!/bin/sh
    echo "$@" >> @ROOT@/driver_arguments
    printf 'Target: arm-none-eabi\\n#include <...> search starts here:\\n' >&2
    printf ' %s\\n' @ROOT@/tc/lib/gcc/arm-none-eabi/15/include @ROOT@/tc/include >&2
    printf 'End of search list.\\n#define __STDC_VERSION__ 202311L\\n'
    //- tc/lib/gcc/arm-none-eabi/15/include/stddef.h
    #error "GCC's own"
    //- tc/include/board.h
    #include <stddef.h>
    static_assert(sizeof(size_t) == 4 && __arm__ && true);
    //- a.c
    #include <board.h>
"""


def test_spelling_and_irrelevant_options_do_not_change_the_result():
    spellings = [
        [["-DA=1"], ["-D", "A=1"], ["--define-macro=A=1"], ["--define-macro", "A=1"]],
        [["-Ix y"], ["-I", "x y"], ["--include-directory=x y"]],
        [["-isystem/s"], ["-isystem", "/s"]],
        [["-include", "f.h"], ["-includef.h"], ["--include=f.h"]],
        [["--sysroot=/r"], ["--sysroot", "/r"]],
        [["-std=c11"], ["--std=c11"], ["--std", "c11"]],
        [["-Wshadow"], ["-Werror=shadow"]],
    ]
    irrelevant = [
        *([each] for each in ("-c", "-g3", "-Werror", "-MD", "b.o", "-Wl,-z,now", "-flto=auto")),
        *([option, "-DLOST"] for option in ("-o", "-MF", "-MT", "-Xlinker", "-mllvm", "--param")),
    ]
    expected = gcc.GccArguments(
        ("-DA=1",),
        (("-I", "x y"), ("-isystem", "/s"), ("-include", "f.h"), ("--sysroot", "/r")),
        ("-std=c11", "-Wshadow"),
        None,
    )
    rng = random.Random(4)
    for _ in range(500):
        options = [rng.choice(ways) for ways in spellings]
        for extra in rng.choices(irrelevant, k=5):
            options.insert(rng.randrange(len(options) + 1), extra)
        assert gcc.parse(argument for option in options for argument in option) == expected


def test_any_mix_of_flags_gives_a_command_that_parses_and_translates_to_itself(translator):
    flag_pool = """
        -O2 -Ofast -Og -fPIC -pthread -m32 -march=i686 -march=nothing -mavx2 -mfpmath=387 -fopenmp
        -std=gnu11 -std=c++20 -std=gnu++99 -fno-exceptions -fconserve-stack -fsanitize=address
        -fsanitize=bounds-strict -mindirect-branch=thunk -Wall -Werror -Wlogical-op -Wformat=9 -w
        -pedantic-errors -fexec-charset=GBK -fpermissive -fconcepts -fmodules-ts -gstabs -DA -UA -Ix
        -fno-gnu-unique -mrecord-mcount -fabi-version=11 -xHost -fanalyzer -nostdinc -ansi
    """
    rng, choices = random.Random(5), flag_pool.split()
    names = [f"{number}.{rng.choice(['c', 'cpp'])}" for number in range(30)]
    translator.project.write("".join(f"//- {name}\nint unused(int a) {{}};\n" for name in names))
    entries = translator.entries(
        *(f"gcc {' '.join(rng.sample(choices, 8))} -c {name}" for name in names)
    )
    assert [translator.clang_errors(entry) for entry in entries] == [""] * len(names)
    again = translator.entries(*(f"gcc {' '.join(each.flags)} -c {each.file}" for each in entries))
    assert [set(entry.flags) for entry in again] == [set(entry.flags) for entry in entries]


def test_units_that_parse_alike_get_equal_flags(translator):
    a, b = translator.entries(
        "g++ -Iinc -O0 -O2 -DA -g -fvisibility=hidden -MD -MF a.d -o a.o -c a.cpp",
        "cd sub && /usr/bin/c++ -D A -I../inc -O2 -frandom-seed=b -ffunction-sections -c b.cpp",
    )
    assert a.flags == b.flags


@pytest.mark.parametrize(
    "flags",
    [
        "-fplugin=evil.so -fplugin-arg-evil-x -fpass-plugin=evil.so",
        "-Xclang -load -Xclang evil.so -Xclang -add-plugin -Xclang evil",
        "-Xclang=-load -Xclang=evil.so -Xarch_host -fplugin=evil.so",
        "-Wp,-MD,evil.d -Wp,-load,evil.so -Xpreprocessor -dependency-file -Xpreprocessor evil.d",
        "-MJ evil.json -MMD -MFevil.d --serialize-diagnostics evil.dia -save-temps",
        "--config=evil.cfg --config evil.cfg -B evil -specs=evil.specs -wrapper evil",
        "-ftime-trace=evil -fproc-stat-report=evil -fmodules -fmodules-cache-path=evil",
        "--offload-arch=native --offload-arch-tool=evil -mllvm -load=evil.so -fnew-thing=/evil",
    ],
)
def test_flags_that_load_or_write_are_dropped(translator, flags):
    plain, other = translator.entries("clang++ -c a.cpp", f"clang++ {flags} -c b.cpp")
    assert other.flags == plain.flags


def test_forwarded_preprocessor_flags_are_kept(translator):
    flags = translator.flags("clang -Wp,-DA,-Ix -Xclang -include -Xclang /f.h -c a.c")
    assert {"-DA", f"-I{translator.root}/x", "/f.h"} <= set(flags)


@pytest.mark.parametrize(
    ("line", "language"),
    [
        ("gcc -c a.c", "c"),
        ("g++ -c a.c", "c++"),
        ("gcc -c a.C", "c++"),
        ("gcc -x c++ -c a.inc", "c++"),
        ("gcc -x c++ b.c -x none -c a.c", "c"),
        ("icc -xHost -c a.c", "c"),
    ],
)
def test_the_entry_always_names_the_language(translator, line, language):
    assert translator.flags(line)[:2] == ("-x", language)


@pytest.mark.parametrize("option", ["/openmp", "/openmp:llvm", "-openmp:experimental"])
def test_every_openmp_option_of_msvc_enables_openmp(option):
    assert "-fopenmp" in msvc.to_gcc_arguments([option, "a.c"], "a.c")


def test_other_languages_get_no_entry(translator):
    lines = ["gcc -c a.S", "gcc -x assembler-with-cpp -c b.c", "gfortran -c a.f90", "gcc -c a.c"]
    assert [os.path.basename(entry.file) for entry in translator.entries(*lines)] == ["a.c"]


def test_code_that_gcc_accepts_has_no_errors(translator):
    translator.project.write("""
        //- a.c
        f(int *p) { long *q = p; int n = p; undeclared(); return; }
        //- a.cpp
        class Box { int spare_ = 0; };
        int f(long n) { register int a[]{n}; return a[0]; }
    """)
    translator.assert_parses("gcc -c a.c")
    entry = translator.assert_parses("g++ -Wall -Werror -Wlogical-op -fconserve-stack -c a.cpp")
    assert translator.clangd_errors(entry) == ""
    assert "-Wall" in entry.flags


def test_flag_support_is_cached_and_survives_a_damaged_cache(translator, monkeypatch):
    line = "gcc -m32 -march=i686 -fconserve-stack -fshort-enums -c a.c"
    flags = translator.flags(line)
    assert {"-march=i686", "-fshort-enums"} <= set(flags)
    assert "-fconserve-stack" not in flags
    with monkeypatch.context() as patch:
        patch.delattr(probes, "rejected_flags")
        assert translator.flags(line) == flags
    (translator.project.root / ".cindex/flags.json").write_text('{"version": 1, "lib')
    assert translator.flags(line) == flags


@pytest.mark.parametrize("extra_flags", ["", "-nostdinc -isystem /usr/include"])
def test_clang_builtin_headers_replace_those_of_gcc(translator, extra_flags):
    translator.project.write("""
        //- lib/gcc/x86_64-linux-gnu/12/include/stddef.h
        #error "GCC's own"
        //- a.c
        #include <stddef.h>
    """)
    translator.assert_parses(
        f"gcc {extra_flags} -isystem lib/gcc/x86_64-linux-gnu/12/include -c a.c"
    )


@pytest.mark.parametrize("trusted", [(), ("g++",)])
def test_openmp_and_the_standard_library_are_found(translator, trusted):
    translator.project.write("""
        //- a.cpp
        #include <omp.h>
        #include <cstdlib>
        int main() {
        #pragma omp parallel
          omp_get_thread_num();
          return _OPENMP;
        }
    """)
    entry = translator.assert_parses("g++ -fopenmp -c a.cpp", trusted=trusted)
    assert translator.clangd_errors(entry) == ""


@pytest.mark.parametrize(
    "flags",
    [
        "-Winvalid-pch -include build/cmake_pch.hxx",
        "-Xclang -include-pch -Xclang build/cmake_pch.hxx.pch"
        " -Xclang -include -Xclang build/cmake_pch.hxx",
        "-include common.h",
        "-include-pch common.h.pch",
        "-include build/only_precompiled",
    ],
)
def test_precompiled_headers_are_read_as_text(translator, flags):
    translator.project.write("""
        //- common.h
        struct Common {};
        //- common.h.pch
        of another compiler
        //- build/cmake_pch.hxx
        #include "../common.h"
        //- build/cmake_pch.hxx.gch
        of another compiler
        //- a.cpp
        Common common;
    """)
    _, entry = translator.entries(
        "g++ -x c++-header -o build/only_precompiled.gch/c++ -c common.h",
        "g++ -x c++-header -include build/cmake_pch.hxx -c build/cmake_pch.hxx.cxx",
        f"g++ -Werror {flags} -c a.cpp",
    )
    assert translator.clang_errors(entry) == ""


@pytest.mark.parametrize(
    ("driver", "target"),
    [
        ("aarch64-linux-gnu-g++-12", "aarch64-linux-gnu"),
        ("C:\\tc\\arm-none-eabi-gcc.exe", "arm-none-eabi"),
        ("x86_64-w64-mingw32-g++-posix", "x86_64-w64-mingw32"),
        ("aarch64-linux-android24-clang++", "aarch64-linux-android24"),
        ("avr-gcc", "avr"),
        ("musl-gcc", None),
        ("clang++-22", None),
    ],
)
def test_a_drivers_name_implies_its_target(driver, target):
    assert is_compiler(driver)
    assert parse_driver_name(driver).target == target


def test_machine_flags_are_tested_against_the_target(translator, capsys):
    translator.project.write('//- a.c\n_Static_assert(sizeof(long) == 4, "");\n')
    entry = translator.assert_parses(
        "riscv64-unknown-elf-gcc -mabi=ilp32 -march=rv32imac -mavx -c a.c"
    )
    assert "-mabi=ilp32" in entry.flags
    translator.assert_parses("microblaze-xilinx-elf-gcc -c a.c")
    assert "does not know the target" in capsys.readouterr().err


@pytest.fixture
def cross_root(translator):
    """The root of a project that holds a mock cross compiler."""
    root = translator.project.write(MOCK_DRIVER).root
    (root / "tc/bin/arm-none-eabi-gcc").chmod(0o755)
    return root


@pytest.mark.parametrize("allowed", ["elsewhere/*", "*", "allowed/**"])
def test_a_driver_is_not_run_unless_allowed(translator, cross_root, capsys, allowed):
    (cross_root / "allowed").mkdir()
    line = "allowed/../tc/bin/arm-none-eabi-gcc -c a.c"
    flags = translator.flags(line, query_driver=(f"{cross_root}/{allowed}",))
    assert "--target=arm-none-eabi" in flags
    assert not (cross_root / "driver_arguments").exists()
    assert "--query-driver" in capsys.readouterr().err


def test_an_allowed_driver_gives_its_directories_and_sees_only_harmless_flags(
    translator, cross_root
):
    flags = "-mcpu=cortex-m4 --specs=nano.specs -specs=./evil.specs -fplugin=evil -B evil"
    translator.assert_parses(
        f"tc/bin/arm-none-eabi-gcc {flags} -c a.c", query_driver=(f"{cross_root}/**/*gcc",)
    )
    received = (cross_root / "driver_arguments").read_text()
    assert received.startswith("-mcpu=cortex-m4 -specs=nano.specs -E")
