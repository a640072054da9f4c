"""Commands of HIP, MSVC and SYCL compilers, of Bazel toolchains, and of linters."""

import json

import pytest
from support import need, write_script

HIP_KERNEL = """
    //- include/hip/hip_runtime.h
    #define __global__ __attribute__((global))
    struct dim3 { dim3(unsigned x); };
    extern "C" int __hipPushCallConfiguration(dim3, dim3, unsigned long = 0, void * = nullptr);
    //- {}
    #include <hip/hip_runtime.h>
    __global__ void kernel() {}
    void run() { kernel<<<1, 1>>>(); }
"""


def build_from(project, command, file):
    entry = {"directory": str(project.root), "file": file, "command": f"{command} {file}"}
    project.write(f"//- raw.json\n{json.dumps([entry])}\n").run("build", "--from", "raw.json")
    return project.database()[file]


@pytest.mark.parametrize(
    ("compiler", "file"), [("hipcc", "a.cpp"), ("clang++ -x hip", "a.cu"), ("amdclang++", "a.hip")]
)
def test_hip(translator, compiler, file):
    translator.project.write(HIP_KERNEL.replace("{}\n", f"{file}\n", 1))
    entry = translator.assert_parses(f"{compiler} --offload-arch=gfx9999 -Iinclude -c {file}")
    assert entry.language == "hip"


def test_an_option_and_its_value_in_one_argument(translator):
    flags = translator.flags("gcc '-isystem my dir' '-D A=b c' '-DB= d' '-x c' -c a.cc")
    assert {f"{translator.root}/my dir", "-DA=b c", "-DB= d", "c"} <= set(flags)


@pytest.mark.parametrize("compiler", ["cl.exe", "clang-cl", "clang++ --driver-mode=cl"])
def test_msvc_options_imply_macros(translator, compiler):
    translator.project.write("""
        //- a.cc
        #include <algorithm>
        #include <string>
        #if !(_MSC_VER && _WIN64 && _DLL && _DEBUG && _CPPUNWIND && PASSED) || _CPPRTTI
        #error
        #endif
        static_assert(_MSVC_LANG == 201703);
    """)
    translator.assert_parses(f"{compiler} /MT /MDd /EHsc /GR- /std:c++17 /clang:-DPASSED /c a.cc")


def test_portable_code_is_parsed_for_linux_if_windows_headers_are_absent(project):
    project.write("//- a.c\n#ifdef _WIN32\n#include <windows.h>\n#endif\n")
    assert "-D_WIN32=1" not in build_from(project, "cl /c", "a.c")
    assert project.json("check") == []


def test_the_macros_of_a_specs_file_are_read_only_for_a_trusted_command(translator):
    translator.project.write("//- my.specs\n*cpp:\n+ -DFROM_SPECS=2\n")
    line = f"{need('gcc')} -specs=@ROOT@/my.specs -c a.c"
    assert "-DFROM_SPECS=2" in translator.flags(line, trusted=["gcc"])
    assert "-DFROM_SPECS=2" not in translator.flags(line, query_driver=("/**",))


def test_sycl_adds_its_headers_and_macros(translator):
    root = translator.project.write("//- api/include/sycl/sycl.hpp\n").root
    script = f"""
        echo '#include <...> search starts here:'
        case "$*" in *-fsycl*) echo ' {root}/api/include' ;; esac
        echo 'End of search list.'
        case "$*" in *-fsycl*)
            printf '#define SYCL_LANGUAGE_VERSION 9\\n#define __SYCL_DEVICE_ONLY__ 1\\n' ;;
        esac"""
    line = f"{write_script(root / 'api/bin/icpx', script)} -fsycl -c a.cc"
    for allowed, version in (((), "202001"), ((f"{root}/**",), "9")):
        flags = translator.flags(line, query_driver=allowed)
        assert {f"{root}/api/include", f"-DSYCL_LANGUAGE_VERSION={version}"} <= set(flags)
        assert not {"-fsycl", "-D__SYCL_DEVICE_ONLY__=1"} & set(flags)


def test_a_linters_entry_is_no_compile(translator):
    [entry] = translator.entries("clang-tidy-19 -p . a.cc", "cppcheck b.cc", "g++ -DREAL -c a.cc")
    assert "-DREAL" in entry.flags
