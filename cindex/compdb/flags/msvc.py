"""Translates the options of cl and clang-cl to GCC's. Those with no use on Linux are dropped."""

import re
from collections.abc import Iterable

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
    "GR-": ("-fno-rtti",),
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
_OPTION_AND_VALUE = re.compile(f"({'|'.join(_WITH_VALUE)})(.*)", re.S)


def to_gcc_arguments(arguments: Iterable[str], source: str) -> list[str]:
    """Translate every argument but the path `source`: `/Users/a.c` would look like option `/U`."""
    translated = ["-fms-extensions"]
    remaining = iter(arguments)
    for argument in remaining:
        if argument == source or not argument.startswith(("/", "-")):
            continue
        option = argument[1:]
        if option in ("link", "-"):  # Only linker options follow /link, and only files follow --.
            break
        if option in _WITHOUT_VALUE:
            translated += _WITHOUT_VALUE[option]
        elif option.startswith("std:"):
            translated.append(f"-std={option[4:]}")
        elif match := _OPTION_AND_VALUE.fullmatch(option):
            translated += (_WITH_VALUE[match[1]], match[2] or next(remaining, ""))
    return translated
