"""Translates the options of cl and clang-cl to GCC's. Those with no use on Linux are dropped."""

import re
from collections.abc import Iterable, Sequence

_WITH_VALUE = {
    "D": "-D",
    "U": "-U",
    "I": "-I",
    "FI": "-include",
    "external:I": "-isystem",
    "imsvc": "-isystem",
}
_WITHOUT_VALUE = {
    "TP": ("-x", "c++"),
    "TC": ("-x", "c"),
    "J": ("-funsigned-char",),
    "openmp": ("-fopenmp",),
    "openmp:llvm": ("-fopenmp",),
    "openmp:experimental": ("-fopenmp",),
    "arch:AVX": ("-mavx",),
    "arch:AVX2": ("-mavx2", "-mfma"),
    "arch:AVX512": ("-march=skylake-avx512",),
    "std:c++latest": ("-std=c++23",),
    "std:c++23preview": ("-std=c++23",),
    "std:clatest": ("-std=c23",),
}
# The macros of MSVC 2022 for x64. The target stays Linux, so that the host's C and C++ libraries
# stand in for Microsoft's.
PLATFORM_MACROS = (
    *("-D_MSC_VER=1940", "-D_MSC_FULL_VER=194000000", "-D_MSC_EXTENSIONS=1", "-D_WIN32=1"),
    *("-D_WIN64=1", "-D_M_X64=100", "-D_M_AMD64=100", "-D_NATIVE_WCHAR_T_DEFINED=1"),
)
_MACROS_OF_RUNTIME = {
    "MD": ("-D_MT", "-D_DLL"),
    "MDd": ("-D_MT", "-D_DLL", "-D_DEBUG"),
    "MT": ("-D_MT",),
    "MTd": ("-D_MT", "-D_DEBUG"),
}
_OPTION_AND_VALUE = re.compile(f"({'|'.join(_WITH_VALUE)})(.*)", re.S)


def to_gcc_arguments(arguments: Iterable[str], source: str) -> list[str]:
    """Translate every argument but the path `source`: `/Users/a.c` would look like option `/U`."""
    translated = ["-fms-extensions", *PLATFORM_MACROS]
    implied: dict[str, Sequence[str]] = {"runtime": ("-D_MT",), "RTTI": ("-D_CPPRTTI",)}
    remaining = iter(arguments)
    for argument in remaining:
        if argument == source or not argument.startswith(("/", "-")):
            continue
        option = argument[1:]
        if option in ("link", "-"):  # Only linker options follow /link, and only files follow --.
            break
        if option in ("GR", "GR-"):
            implied["RTTI"] = ("-D_CPPRTTI",) if option == "GR" else ("-fno-rtti",)
        elif option in _MACROS_OF_RUNTIME:
            implied["runtime"] = _MACROS_OF_RUNTIME[option]
        elif option.startswith("EH"):
            implied["exceptions"] = () if option.endswith("-") else ("-D_CPPUNWIND",)
        elif option.startswith("clang:"):
            translated.append(option.removeprefix("clang:"))
        elif option == "Xclang":
            translated += ("-Xclang", next(remaining, ""))
        elif option in _WITHOUT_VALUE:
            translated += _WITHOUT_VALUE[option]
        elif option.startswith("std:"):
            translated.append(f"-std={option[4:]}")
        elif match := _OPTION_AND_VALUE.fullmatch(option):
            translated += (_WITH_VALUE[match[1]], match[2] or next(remaining, ""))
    if any(each.startswith("-std=c++") for each in translated):
        implied["standard"] = ("-D_MSVC_LANG=__cplusplus",)
    return [*(flag for flags in implied.values() for flag in flags), *translated]
