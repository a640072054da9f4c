"""The options of GCC and clang: how many words each takes, and what it means for a parse.

Nothing reaches clang by default. An option in no table is dropped unless it starts with `-f`, `-m`
or `-W`, and clang is asked about those. So one that loads a plug-in, runs a program or writes a
file needs a line here only if it starts that way.
"""

import re
from typing import Literal, NamedTuple

Role = Literal["macro", "path", "switch", "input", "forwarded", "dropped"]
"""`input` is an input file or its language. `forwarded` holds words for the front end."""


class Option(NamedTuple):
    role: Role
    name: str = ""
    value: str | None = ""
    """None when it is the next word."""


def _each(role: Role, names: str) -> dict[str, tuple[Role, str]]:
    return {name: (role, name) for name in names.split()}


# The value is joined to the name, or is the next word.
_JOINED_OR_SEPARATE = {
    **_each("macro", "-D -U"),
    **_each("path", "-I -F -isystem -iquote -idirafter -include -imacros -isysroot -iprefix"),
    **_each("path", "-iwithprefix -iwithprefixbefore -iframework -cxx-isystem -ivfsoverlay"),
    **_each("path", "-stdlib++-isystem -include-pch -iwithsysroot"),
    **_each("input", "-x"),
    **_each("dropped", "-o -MF -MT -MQ -MJ -B -L -l -T -imultilib -imultiarch"),
    **_each("forwarded", "-Wp,"),
    "-isystem-after": ("path", "-idirafter"),
}
_JOINABLE_NAME = re.compile("|".join(map(re.escape, sorted(_JOINED_OR_SEPARATE, reverse=True))))

# The value follows `=`, or is the next word.
_EQUALS_OR_SEPARATE = {
    **_each("path", "--sysroot --gcc-toolchain --gcc-install-dir --cuda-path --embed-dir"),
    **_each("switch", "--target --cuda-gpu-arch -std -stdlib -specs"),
    **_each("forwarded", "-Xclang -Xpreprocessor -Xarch_host"),
    **_each(
        "dropped",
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
    "--define-macro": ("macro", "-D"),
    "--undefine-macro": ("macro", "-U"),
    "--include-directory": ("path", "-I"),
    "--include-directory-after": ("path", "-idirafter"),
    "--include": ("path", "-include"),
    "--imacros": ("path", "-imacros"),
    "--include-prefix": ("path", "-iprefix"),
    "--include-with-prefix": ("path", "-iwithprefix"),
    "--include-with-prefix-after": ("path", "-iwithprefix"),
    "--include-with-prefix-before": ("path", "-iwithprefixbefore"),
    "-gcc-toolchain": ("path", "--gcc-toolchain"),
    "--language": ("input", "-x"),
    "-target": ("switch", "--target"),
    "--std": ("switch", "-std"),
    "--stdlib": ("switch", "-stdlib"),
    "--specs": ("switch", "-specs"),
    "--offload-arch": ("switch", "--cuda-gpu-arch"),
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
    "-fplan9-extensions": "-fms-extensions",
}

# Beginnings of `-f` options, with or without `no-`.
_WRITE_OR_LOAD = """
    plugin pass-plugin dump time- proc-stat crash-diagnostics save-optimization optimization-record
    opt-info stack-usage callgraph-info profile auto-profile cs-profile memory-profile coverage
    test-coverage codegen-data thin embed use-ld use-lipo depfile deps- module implicit-module
    prebuilt- builtin-module build-session pch- xray [\\w-]*(?:ignore|allow|black|white)list
    randomize-layout ms-secure-hotpatch offload openmp-target sycl driver-only syntax-only
    preprocessed directives-only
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
# Our libclang takes these, and clangd 19 would not.
_TOO_NEW = """
    atomic- defer-ts named-loops experimental-(?:call|loop) extend-variable init-global-zero loop-
    ms-tls objc-direct-pre partition- sample-profile swift- unique- wrapv-pointer zos- alloc-token
    sanitize-(?:alloc|annotate|debug|handler|kcfi|merge|skip|type-|undefined-ignore)
"""
_DROPPED_BEGINNINGS = (_WRITE_OR_LOAD + _CODE_GENERATION + _PRESENTATION + _TOO_NEW).split()
_NOT_FOR_A_PARSE = re.compile(
    f"-f(?:no-)?(?:{'|'.join(_DROPPED_BEGINNINGS)})"
    r"|-m(?:no-)?(?:amx-(?:avx512|fp8|movrs|tf32)|avx10\.2|movrs|amdgpu-|reserve-frame)"
    r"|-W[al],|-Werror$|-Wno-error$|-Wfatal-errors|-Winvalid-pch|-Wsystem-headers"
    r"|-mtune=|-multi|-module|-m(?:no-)?omit-leaf"
)


def classify(word: str) -> Option:
    """What a word that starts with a dash is."""
    word = _RESPELLED.get(word, word)
    name, equals, value = word.partition("=")
    if name in _EQUALS_OR_SEPARATE:
        is_empty = equals and not value
        return Option("dropped") if is_empty else Option(*_EQUALS_OR_SEPARATE[name], value or None)
    if word == "-I-":
        return Option("path", word)
    if start := _JOINABLE_NAME.match(word):
        return Option(*_JOINED_OR_SEPARATE[start[0]], word[start.end() :] or None)
    return _switch(word)


def _switch(word: str) -> Option:
    if word in PLAIN_SWITCHES:
        return Option("switch", word)
    if re.fullmatch(r"-O\d+", word):
        return Option("switch", "-O3")
    word = word.replace("-fconstexpr-ops-limit=", "-fconstexpr-steps=")
    # clang warns of other things than GCC does, so no warning may become an error.
    word = re.sub(r"^-Werror[=-]", "-W", word)
    # Whatever else names a path might write to it.
    if not word.startswith(("-f", "-m", "-W")) or "/" in word or _NOT_FOR_A_PARSE.match(word):
        return Option("dropped")
    return Option("switch", word)
