"""The options of GCC and clang: how many words each takes, and what it means for a parse.

Nothing reaches clang by default. An option in no table is dropped unless it starts with `-f`, `-m`
or `-W`, and clang is asked about those. So one that loads a plug-in, runs a program or writes a
file needs a line here only if it starts that way.
"""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple


class Role(Enum):
    DROPPED = auto()
    MACRO = auto()
    PATH = auto()
    SWITCH = auto()
    LANGUAGE = auto()
    FORWARDED = auto()
    """The value is a word for the preprocessor or the front end."""
    FORWARDED_LIST = auto()


class Option(NamedTuple):
    role: Role
    name: str = ""
    value: str | None = ""
    """None when it is the next word."""


def _each(role: Role, names: str) -> dict[str, tuple[Role, str]]:
    return {name: (role, name) for name in names.split()}


# The value is joined to the name, or is the next word.
_JOINED_OR_SEPARATE = {
    **_each(Role.MACRO, "-D -U"),
    **_each(Role.PATH, "-I -F -isystem -iquote -idirafter -include -imacros -isysroot -iprefix"),
    **_each(Role.PATH, "-iwithprefix -iwithprefixbefore -iframework -cxx-isystem -ivfsoverlay"),
    **_each(Role.PATH, "-stdlib++-isystem -include-pch -iwithsysroot"),
    **_each(Role.LANGUAGE, "-x"),
    **_each(Role.DROPPED, "-o -MF -MT -MQ -MJ -B -L -l -T -imultilib -imultiarch"),
    "-isystem-after": (Role.PATH, "-idirafter"),
}
_LONGEST_FIRST = sorted(_JOINED_OR_SEPARATE, key=len, reverse=True)

# The value follows `=`, or is the next word.
_EQUALS_OR_SEPARATE = {
    **_each(Role.PATH, "--sysroot --gcc-toolchain --gcc-install-dir --cuda-path --embed-dir"),
    **_each(Role.PATH, "-fmodule-map-file -fprebuilt-module-path"),
    **_each(Role.SWITCH, "--target --cuda-gpu-arch -std -stdlib -specs"),
    **_each(Role.FORWARDED, "-Xclang -Xpreprocessor -Xarch_host"),
    **_each(
        Role.DROPPED,
        """
        --param --output --config -mllvm -mmlir -meabi -mthread-model -arch -framework -e -u -z -A
        -G -aux-info -dumpbase -dumpbase-ext -dumpdir -wrapper -rpath -install_name -resource-dir
        -working-directory -dependency-file -dependency-dot -gen-cdb-fragment-path
        -serialize-diagnostics --serialize-diagnostics -index-store-path -index-unit-output-path
        -module-dependency-dir -fmodules-user-build-path -main-file-name -load -plugin -add-plugin
        -Xlinker -Xassembler -Xanalyzer -Xarch_device -Xcuda-ptxas -Xcuda-fatbinary
        -Xoffload-linker -Xopenmp-target --for-linker --for-assembler
        """,
    ),
    "--define-macro": (Role.MACRO, "-D"),
    "--undefine-macro": (Role.MACRO, "-U"),
    "--include-directory": (Role.PATH, "-I"),
    "--include-directory-after": (Role.PATH, "-idirafter"),
    "--include": (Role.PATH, "-include"),
    "--imacros": (Role.PATH, "-imacros"),
    "--include-prefix": (Role.PATH, "-iprefix"),
    "--include-with-prefix": (Role.PATH, "-iwithprefix"),
    "--include-with-prefix-after": (Role.PATH, "-iwithprefix"),
    "--include-with-prefix-before": (Role.PATH, "-iwithprefixbefore"),
    "-gcc-toolchain": (Role.PATH, "--gcc-toolchain"),
    "--language": (Role.LANGUAGE, "-x"),
    "-target": (Role.SWITCH, "--target"),
    "--std": (Role.SWITCH, "-std"),
    "--stdlib": (Role.SWITCH, "-stdlib"),
    "--specs": (Role.SWITCH, "-specs"),
    "--offload-arch": (Role.SWITCH, "--cuda-gpu-arch"),
}

_PLAIN = """
    -ansi -nobuiltininc -nostdinc -nostdinc++ -nostdlibinc -pedantic -pthread -traditional-cpp
    -trigraphs -undef -w -O -O0 -O1 -O2 -O3 -Og -Os -Oz
"""
PLAIN_SWITCHES = frozenset(_PLAIN.split())
"""Every clang takes these."""

_RESPELLED = {
    "--ansi": "-ansi",
    "--no-standard-includes": "-nostdinc",
    "--no-warnings": "-w",
    "--pedantic": "-pedantic",
    "--pedantic-errors": "-pedantic",
    "-pedantic-errors": "-pedantic",
    "--trigraphs": "-trigraphs",
    "-pthreads": "-pthread",
    "-Ofast": "-O3",
    "-qopenmp": "-fopenmp",
    "-fiopenmp": "-fopenmp",
    "-fopenmp=libgomp": "-fopenmp",  # With this value clang ignores the directives.
    "-fcuda-rdc": "-fgpu-rdc",
    "-fconcepts-ts": "-fconcepts",
}

# Beginnings of `-f` options, with or without `no-`.
_WRITE_OR_LOAD = """
    plugin pass-plugin dump time- proc-stat crash-diagnostics save-optimization optimization-record
    opt-info stack-usage callgraph-info profile auto-profile cs-profile memory-profile coverage
    test-coverage codegen-data thin embed use-ld use-lipo depfile deps- module-output module-header
    module-file module-mapper module-only modules-ts modules-cache modules-prune build-session
    pch- xray sanitize-(?:\\w+-)*\\w*list randomize-layout ms-secure-hotpatch offload openmp-target
    driver-only syntax-only preprocessed directives-only
"""
_CODE_GENERATION = """
    visibility function-sections data-sections omit-frame-pointer strict-aliasing lto fat-lto plt
    unwind-tables asynchronous-unwind unroll tree- ipa- align- inline- merge- semantic-interposition
    stack-clash var-tracking debug- file-prefix-map macro-prefix-map file-compilation random-seed
    record- ident common split- vectorize slp- optimize-sibling sanitize-(?:recover|trap|coverage)
    instrument- patchable- addrsig whole-program eliminate- standalone-debug limit-debug
"""
_PRESENTATION = """
    diagnostics- color-diagnostics ansi-escape caret-diagnostics message-length max-errors
    error-limit show- template-backtrace macro-backtrace constexpr-backtrace
"""
_NOT_FOR_A_PARSE = re.compile(
    "-f(?:no-)?(?:{})".format("|".join((_WRITE_OR_LOAD + _CODE_GENERATION + _PRESENTATION).split()))
    + r"|-W[al],|-Werror$|-Wno-error$|-Wfatal-errors|-Winvalid-pch|-Wsystem-headers"
    + r"|-mtune=|-m(?:no-)?omit-leaf"
)


@lru_cache(maxsize=8192)
def classify(word: str) -> Option:
    """What a word that starts with a dash is."""
    word = _RESPELLED.get(word, word)
    name, equals, value = word.partition("=")
    if name in _EQUALS_OR_SEPARATE:
        return Option(*_EQUALS_OR_SEPARATE[name], value if equals else None)
    if word == "-I-":
        return Option(Role.PATH, word)
    for name in _LONGEST_FIRST:
        if word.startswith(name):
            return Option(*_JOINED_OR_SEPARATE[name], word[len(name) :] or None)
    if word.startswith("-Wp,"):
        return Option(Role.FORWARDED_LIST, "-Wp", word[4:])
    return _switch(word)


def _switch(word: str) -> Option:
    if word in PLAIN_SWITCHES:
        return Option(Role.SWITCH, word)
    if re.fullmatch(r"-O\d+", word):
        return Option(Role.SWITCH, "-O3")
    # clang warns of other things than GCC does, so no warning may become an error.
    word = re.sub(r"^-Werror[=-]", "-W", word)
    # Whatever else names a path might write to it.
    if not word.startswith(("-f", "-m", "-W")) or "/" in word or _NOT_FOR_A_PARSE.match(word):
        return Option(Role.DROPPED)
    return Option(Role.SWITCH, word)
