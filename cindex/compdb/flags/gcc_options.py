"""Tables of GCC's and clang's options: how each takes its value, and how it affects a parse.

An option that is in no table is dropped, unless it starts with `-f`, `-m` or `-W`. Those options
are kept if clang supports them, so the tables must drop each of them that loads a plug-in, runs a
program or writes a file.
"""

import re
from typing import Literal, NamedTuple

OptionRole = Literal["macro", "path", "flag", "input", "forwarded", "dropped"]
"""`input` is an input file or `-x`. `forwarded` wraps other options, as `-Xclang` does."""


class GccOption(NamedTuple):
    role: OptionRole
    name: str = ""
    value: str | None = ""
    """None if the value is the next argument."""


def _with_role(role: OptionRole, names: str) -> dict[str, tuple[OptionRole, str]]:
    return {name: (role, name) for name in names.split()}


# Maps a spelling to its role and its canonical name, for options whose value is joined to the name
# or is the next argument. `_JOINABLE_NAME` is sorted in reverse, so the longest name matches.
_JOINED_OR_SEPARATE = {
    **_with_role("macro", "-D -U"),
    **_with_role("path", "-I -F -isystem -iquote -idirafter -include -imacros -isysroot -iprefix"),
    **_with_role("path", "-iwithprefix -iwithprefixbefore -iframework -cxx-isystem -ivfsoverlay"),
    **_with_role("path", "-stdlib++-isystem -include-pch -iwithsysroot"),
    **_with_role("input", "-x"),
    **_with_role("dropped", "-o -MF -MT -MQ -MJ -B -L -l -T -imultilib -imultiarch"),
    **_with_role("forwarded", "-Wp,"),
    "-isystem-after": ("path", "-idirafter"),
}
_JOINABLE_NAME = re.compile("|".join(map(re.escape, sorted(_JOINED_OR_SEPARATE, reverse=True))))

# The same, for options whose value follows `=` or is the next argument.
_EQUALS_OR_SEPARATE = {
    **_with_role("path", "--sysroot --gcc-toolchain --gcc-install-dir --cuda-path --embed-dir"),
    **_with_role("path", "--rocm-path"),
    **_with_role("flag", "--target --cuda-gpu-arch -std -stdlib -specs"),
    **_with_role("forwarded", "-Xclang -Xpreprocessor -Xarch_host"),
    **_with_role(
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
    "--hip-path": ("path", "--rocm-path"),
    "--language": ("input", "-x"),
    "-target": ("flag", "--target"),
    "--std": ("flag", "-std"),
    "--stdlib": ("flag", "-stdlib"),
    "--specs": ("flag", "-specs"),
    "--offload-arch": ("flag", "--cuda-gpu-arch"),
}

_ALWAYS_SUPPORTED_NAMES = """
    -ansi -nobuiltininc -nostdinc -nostdinc++ -nostdlibinc -pedantic -pthread -traditional-cpp
    -trigraphs -undef -w -O -O0 -O1 -O2 -O3 -Og -Os -Oz
"""
ALWAYS_SUPPORTED = frozenset(_ALWAYS_SUPPORTED_NAMES.split())
"""The flags that every release of clang supports, so cindex need not ask clang about them."""

_CLANG_EQUIVALENTS = {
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
    "-fopenmp=libgomp": "-fopenmp",  # With `=libgomp`, clang ignores `#pragma omp`.
    "-fcuda-rdc": "-fgpu-rdc",
    "-fconcepts-ts": "-fconcepts",
    "-fplan9-extensions": "-fms-extensions",
}

# The dropped `-f` options. Each word is a pattern for the start of the name after `-f` or `-fno-`.
_WRITE_OR_LOAD_FILES = """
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
_MESSAGE_FORMAT = """
    diagnostics- color-diagnostics ansi-escape caret-diagnostics message-length max-errors
    error-limit show- template-backtrace macro-backtrace constexpr-backtrace
"""
# cindex's libclang supports these options, but clangd 19 would reject them.
_TOO_NEW = """
    atomic- defer-ts named-loops experimental-(?:call|loop) extend-variable init-global-zero loop-
    ms-tls objc-direct-pre partition- sample-profile swift- unique- wrapv-pointer zos- alloc-token
    sanitize-(?:alloc|annotate|debug|handler|kcfi|merge|skip|type-|undefined-ignore)
"""
_DROPPED_PREFIXES = (_WRITE_OR_LOAD_FILES + _CODE_GENERATION + _MESSAGE_FORMAT + _TOO_NEW).split()
_DROPPED_FLAG = re.compile(
    f"-f(?:no-)?(?:{'|'.join(_DROPPED_PREFIXES)})"
    r"|-m(?:no-)?(?:amx-(?:avx512|fp8|movrs|tf32)|avx10\.2|movrs|amdgpu-|reserve-frame)"
    r"|-W[al],|-Werror$|-Wno-error$|-Wfatal-errors|-Winvalid-pch|-Wsystem-headers"
    r"|-mtune=|-multi|-module|-m(?:no-)?omit-leaf"
)


def classify(argument: str) -> GccOption:
    """Classify an argument that starts with a dash."""
    argument = _CLANG_EQUIVALENTS.get(argument, argument)
    # Bazel toolchains write "-isystem DIR" as one argument, and a wrapper script splits it.
    name, space, value = argument.partition(" ")
    if space and value.strip() and (separate := classify(name)).value is None:
        return separate._replace(value=value.lstrip())
    name, equals, value = argument.partition("=")
    if name in _EQUALS_OR_SEPARATE:
        if equals and not value:
            return GccOption("dropped")
        return GccOption(*_EQUALS_OR_SEPARATE[name], value or None)
    if argument == "-I-":
        return GccOption("path", argument)
    if match := _JOINABLE_NAME.match(argument):
        return GccOption(*_JOINED_OR_SEPARATE[match[0]], argument[match.end() :] or None)
    return _classify_flag(argument)


def _classify_flag(argument: str) -> GccOption:
    if argument in ALWAYS_SUPPORTED or argument == "-fsycl":  # That flag only adds defaults.
        return GccOption("flag", argument)
    if re.fullmatch(r"-O\d+", argument):
        return GccOption("flag", "-O3")
    argument = argument.replace("-fconstexpr-ops-limit=", "-fconstexpr-steps=")
    # clang's warnings differ from GCC's, so no warning may become an error.
    argument = re.sub(r"^-Werror[=-]", "-W", argument)
    # An unknown flag that names a path is dropped too, because it might write to that path.
    is_dropped = not argument.startswith(("-f", "-m", "-W")) or _DROPPED_FLAG.match(argument)
    return GccOption("dropped") if is_dropped or "/" in argument else GccOption("flag", argument)
