"""The options of cl and clang-cl that can be followed on Linux, in GCC's spelling."""

import re
from collections.abc import Iterable

_VALUED = {
    "D": "-D",
    "U": "-U",
    "I": "-I",
    "FI": "-include",
    "external:I": "-isystem",
    "imsvc": "-isystem",
}
_SWITCHES = {
    "TP": ("-x", "c++"),
    "TC": ("-x", "c"),
    "J": ("-funsigned-char",),
    "GR-": ("-fno-rtti",),
    "openmp": ("-fopenmp",),
    "arch:AVX": ("-mavx",),
    "arch:AVX2": ("-mavx2", "-mfma"),
    "arch:AVX512": ("-march=skylake-avx512",),
    "std:c++latest": ("-std=c++23",),
    "std:c++23preview": ("-std=c++23",),
    "std:clatest": ("-std=c23",),
}
_VALUED_OPTION = re.compile(f"({'|'.join(_VALUED)})(.*)", re.S)


def as_gcc(words: Iterable[str], source: str) -> list[str]:
    """`source` is named so that `/Users/a.c` is not taken for an option."""
    translated = ["-fms-extensions"]
    rest = iter(words)
    for word in rest:
        if word == source or not word.startswith(("/", "-")):
            continue
        option = word[1:]
        if option in ("link", "-"):
            break
        if option in _SWITCHES:
            translated += _SWITCHES[option]
        elif option.startswith("std:"):
            translated.append(f"-std={option[4:]}")
        elif valued := _VALUED_OPTION.fullmatch(option):
            translated += (_VALUED[valued[1]], valued[2] or next(rest, ""))
    return translated
