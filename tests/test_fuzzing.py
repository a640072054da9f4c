"""Our parsers, on samples that are damaged at random. Each may refuse, but only in its own way."""

import hashlib
import io
import json
import os
import random
import tarfile
from contextlib import suppress
from dataclasses import asdict
from types import SimpleNamespace
from unittest import mock

import pytest

from cindex.base.errors import CindexError
from cindex.base.report import Reporter
from cindex.base.state_files import take_snapshot
from cindex.buildsystems.bazel import actions
from cindex.buildsystems.cmake.build_directory import read_cache
from cindex.buildsystems.cmake.failures import ConfigureError
from cindex.buildsystems.cmake.generated import makefiles
from cindex.buildsystems.cmake.generated.external import find_externals
from cindex.buildsystems.cmake.generated.graph import Kind, UnreadableGraph
from cindex.buildsystems.cmake.generated.includes import includes_of
from cindex.buildsystems.cmake.generated.ninja_files import manifest_of, read_ninja
from cindex.buildsystems.cmake.inputs import collect_inputs
from cindex.buildsystems.cmake.presets import expand
from cindex.buildsystems.cmake.profiles import read_profile, shipped_directory
from cindex.buildsystems.make.log import LogReader
from cindex.buildsystems.wheels.catalogue import known_wheels
from cindex.compdb.flags import gcc, nvcc
from cindex.compdb.io import quoting
from cindex.compdb.io.read import read_database
from cindex.deps import missing, urls
from cindex.deps.cache.pack import read_pack
from cindex.deps.cache.store import DependencyCache
from cindex.deps.cmake_hook import declarations, discovered
from cindex.deps.git.gitmodules import links_of_work_tree
from cindex.deps.git.patches import Patches
from cindex.deps.http.archives import screen
from cindex.deps.model import Dependency, Unavailable
from cindex.editors.jsonc import Document, Malformed
from cindex.hosts import LocalHost, ProcessResult
from cindex.indexer.cxx.pch.predicted_includes import PredictedIncludeGraph, ScannedFiles
from cindex.indexer.cxx.pch.unit_includes import UnitIncludes
from cindex.indexer.cxx.search_path import FileSystemCache, SearchPath
from cindex.libclang.probes import PreprocessorEnvironment
from cindex.outputs.headers.preamble import SyntheticPreamble
from cindex.scan.comments import Comments
from cindex.toolchain import compilers, cuda
from cindex.workspace.checkout import Workspace

CASES = int(os.environ.get("CINDEX_FUZZ_CASES", 300))
NOISE = [*"\"'\\`$#{}()[]<>,:;=@/*-&|!% \t\r\n\0é²\udcff", "\\\n", "null", "0", "[]", "{}", "##"]
ODD_VALUES = [None, True, -1, "", "/", "../x", "\0", "\ud800", "a{9999999999}", [], [[]], [1], {}]

SOURCE = r"""#ifndef GUARD
#define GUARD
#define JOIN(a, b) a##b
#define NAME <sample>
#if defined(A) && JOIN(1, 0) / (2 << 1) > 0x1u || __has_include("sample")
#include NAME
#elif !B ? 1 : 'c'
#pragma pop_macro("NAME")
#else
#undef JOIN
#endif
/** Text. */ namespace n { const char* s = R"x(")x"; // More.
#include "sample"
}
#endif
"""
LOG = r"""make[1]: Entering directory '/r/a b'
cd sub && CC=gcc; $CC -DA=\"x\" `pkg` $(cat f) -c 'a b.c' -o a.o 2>&1 | tee log
if test -f a.c; then sh -c "g++ -I${X:-y} -c a.cc"; fi; (cd ..; nvcc -c k.cu) # end
make[1]: Leaving directory '/r/a b'
"""
COMMAND = (
    """-x cu -DA="b c" -I inc -isystem=/s -Wp,-DB,-MD,f -Xcompiler '-fPIC,-O2' -std=c++17"""
    " -gencode arch=compute_80,code=sm_80 --include a.h -Xclang -load -o a.o -c a.cu"
)
ENTRY = {"directory": "/r", "file": "a.c", "output": "a.o"}
DATABASE = json.dumps([{**ENTRY, "command": "cc -c a.c"}, {**ENTRY, "arguments": ["cc", "a.c"]}])
NINJA = """cmake_ninja_workdir = /b/
include rules.ninja
build a$ b.h | ${cmake_ninja_workdir}a$ b.h: CUSTOM_COMMAND in$:put tool || first
  COMMAND = cd /b && ./tool --out='a b.h' > $$HOME/log
  depfile = a.d
build a.o: C_COMPILER__a_ a.c || a$ b.h
build tool: C_EXECUTABLE_LINKER__tool_ a.o | lib.a
build first: phony s/e-install
build s/e-mkdir: CUSTOM_COMMAND
  COMMAND = cmake -E make_directory /s make_directory /t make_directory /p -P /made.cmake
build s/e-download s/e-configure s/e-build s/e-install: CUSTOM_COMMAND s/e-mkdir
  COMMAND = cmake -C/cache.cmake && cmake -E touch s/e-build
"""
MAKEFILE = """CMAKE_COMMAND = /usr/bin/cmake
a\\ b.h: in$(EQUALS)put tool
\t@$(CMAKE_COMMAND) -E cmake_echo_color "Generating"
\tcd /b && ./tool > $$HOME/${NAME}
c.h: a\\ b.h
\t@$(CMAKE_COMMAND) -E touch_nocreate c.h
a.dir/a.o: a.dir/flags.make
a.dir/a.o: a.c
\tcc -c a.c
tool: a.dir/a.o
\t$(CMAKE_COMMAND) -E cmake_link_script link.txt
a.dir/depend: c.h
.PHONY : a.dir/depend
a.dir/all: b.dir/all
"""
TRACE = "".join(
    json.dumps(
        {"args": given, "cmd": name, "file": "/r/CMakeLists.txt", "frame": 1, "global_frame": 1},
        separators=(",", ":"),
    )
    + "\n"
    for name, *given in [
        ("file", "READ", "in.txt", "text"),
        ("file", "GLOB", "all", "RELATIVE", "@ROOT@", "@ROOT@/*.c;@ROOT@/[a-z].h"),
        ("if", "EXISTS", "@ROOT@/local"),
        ("execute_process", "COMMAND", "gen", "--in=@ROOT@/a.txt"),
    ]
)
FAILURE = """CMake Error at CMakeLists.txt:3 (find_package):
  Could NOT find Foo (missing: FOO_DIR). CMake 3.30 or higher is required.
Call Stack (most recent call first):
ModuleNotFoundError: No module named 'yaml'
"""
COMPILERS_ANSWER = """release 12.4, V12.4.131
#$ _HERE_=/cuda/bin
#$ INCLUDES="-I/cuda/bin/../include" -I/other
Target: x86_64-linux-gnu
#include <...> search starts here:
 /usr/lib/gcc/12/../include
End of search list.
#define __cplusplus 201402L
"""
GITMODULES = """[submodule "a b"]
\tpath = ext/a/
\turl = ../a.git # Note.
[submodule "c"]
\tpath = "ext/c"
\turl = git@host.invalid:c
\tupdate = none
"""
DECLARATIONS = """GIT_REPOSITORY https://host.invalid/a.git GIT_TAG v1 GIT_SUBMODULES x;y
URL https://host.invalid/a%00.tgz?v=1 ftp://b/c URL_HASH SHA256=AB DOWNLOAD_NO_EXTRACT ON
URL file:///a%20b/c.zip URL_MD5 ab DOWNLOAD_DIR /d DOWNLOAD_NAME n.zip
PATCH_COMMAND git clone -b v1 git@host.invalid:b && git reset --hard v2 COMMAND git checkout --
DOWNLOAD https://host.invalid/f%20g f EXPECTED_HASH MD5=ab STATUS s"""
DEPENDENCY = Dependency("CPM", "a", "https://host.invalid/a", "v1", places=("/p",))
DISCOVERED = {"version": 1, "dependencies": [asdict(DEPENDENCY)]}
ACTIONS = {
    "targets": [{"id": 1, "label": "//a:é"}],
    "actions": [
        {"targetId": 1, "arguments": ["cc", "-Iexternal/z", "-c", "a.c", "-o", "bazel-out/host/a"]},
        {"targetId": 1, "arguments": ["cc", "@bazel-out/a.params"]},
    ],
}
PRESETS = {
    "vendor": {"cindex": {"recognise": {"sample": "^a+"}, "neededWith": {"A": ["a"]}}},
    "configurePresets": [
        {"name": "a", "hidden": True, "toolchainFile": "${fileDir}/t", "environment": {"E": "e"}},
        {"name": "b", "inherits": "a", "cacheVariables": {"A": {"value": "$env{E}"}, "B": True}},
        {"name": "c", "inherits": ["b", "a"], "vendor": {"cindex": {"environment": {"E": None}}}},
    ],
}
WHEEL = {"version": 1, "module": "flow", "includes": ["flow/"], "ask": ["x"], "ownTree": ["flow"]}
EMPTY = hashlib.sha256().hexdigest()
NAME = {"url": "https://host.invalid/a", "pin": "v1", "ref": "refs/tags/v1"}
PACKED = [
    {"kind": "file", "key": f"sha256={EMPTY}"},
    {"kind": "wheel", "name": "a-1-py3-none-any.whl"},
    {"kind": "commit", "id": "1" * 40, "tags": {"refs/tags/v1": "2" * 40}, "names": [NAME]},
]
MANIFEST = {"version": 1, "items": [{**item, "sha256": EMPTY} for item in PACKED]}


def as_tar(members, mode="w"):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode=mode) as archive:
        for name, content in members.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def as_pack(manifest, mode="w"):
    return as_tar({"cindex-deps.json": os.fsencode(manifest), "0": b"", "1": b"", "2": b""}, mode)


def copy_to(file, name):
    (copy := file.parent / name).parent.mkdir(parents=True, exist_ok=True)
    copy.write_bytes(file.read_bytes())


def assert_usable(*texts):
    """As a path, an argument or an environment variable."""
    assert all(b"\0" not in os.fsencode(text) for text in texts)


def scan_source(text, file):
    search = SearchPath(
        [], PreprocessorEnvironment([], [str(file.parent)], [], {"B": " 1"}), FileSystemCache()
    )
    forecast = PredictedIncludeGraph(search, ScannedFiles())
    UnitIncludes(forecast, [forecast.add_source(str(file))])
    includes_of(str(file))
    comments = Comments(file.read_bytes())
    for line in range(1, text.count("\n") + 2):
        comments.of(line, 20, "variable")
    excerpt = SyntheticPreamble(text, text.count("\n"), {6: "<sample>"})
    excerpt.text(with_code=True)
    excerpt.blanking_macros_of(text)


def read_log(text, file):
    LogReader(file, Reporter(), starts=["/r"], exists=lambda path: True).read(text)


def read_command(text, file):
    for split in (quoting.split_shell, quoting.split_response_file, quoting.split_windows):
        gcc.parse(split(text), "a.cu")
        nvcc.parse(split(text))


def read_url(text, file):
    for function in (urls.redact, urls.repository_key, urls.base_name, urls.layouts):
        function(text)
    urls.resolve("../other.git", text)


def edit_json(text, file):
    with suppress(Malformed):
        document = Document(text)
        if isinstance(document.get(), dict):
            document.add((), 1, "added")
            assert Document(document.text).get()["added"] == 1


def walk(graph):
    list(graph.waves(graph.steps, {}))
    for step in graph.steps:
        assert_usable(step.name, *step.outputs, *step.inputs, *step.commands, *graph.mentions(step))
        if step.kind is Kind.CUSTOM:
            manifest_of(step, "/log")
    for external in find_externals(graph):
        external.claims("/r/include", ("/r",))


def read_ninja_file(text, file):
    copy_to(file, "build.ninja")
    (file.parent / "rules.ninja").touch()
    with suppress(UnreadableGraph):
        walk(read_ninja(file.parent, LocalHost()))


def read_makefile(text, file):
    copy_to(file, "a.dir/build.make")
    copy_to(file, "CMakeFiles/Makefile2")
    (file.parent / "CMakeFiles/TargetDirectories.txt").write_text(f"{file.parent}/a.dir\n")
    with suppress(UnreadableGraph):
        walk(makefiles.read_makefiles(file.parent, "make", LocalHost()))


def read_depfile(text, file):
    take_snapshot(makefiles.read_depfile(str(file), str(file.parent)))


def read_cmake_cache(text, file):
    copy_to(file, "CMakeCache.txt")
    assert_usable(*read_cache(file.parent).values())


def read_trace(text, file):
    file.write_bytes(os.fsencode(text.replace("@ROOT@", str(file.parent))))
    collect_inputs(Workspace(file.parent), file.parent / "build", file, LocalHost(), 0)


def read_compilers_answer(text, file):
    host = LocalHost()
    host.probe, host.real_path = lambda *words, **options: ProcessResult(0, text), os.path.normpath
    compilers.ask(host, "cc", "c++", [])
    cuda.toolkit_of(host, "/cuda/bin/nvcc")


def read_gitmodules(text, file):
    copy_to(file, ".gitmodules")
    with suppress(Unavailable):
        for link in links_of_work_tree(file.parent):
            assert file.parent in (file.parent / link.path).resolve().parents
            assert_usable(link.section, urls.resolve(link.url, "https://host.invalid/r"))


def read_declarations(text, file):
    for line in text.replace("\0", "").split("\n"):  # CMake's strings hold no NUL.
        call, source = declarations.Call(given := line.split(" ")), str(file.parent / "source")
        declared = declarations.declared("ExternalProject", "a", call, source, file.parent)
        downloaded = declarations.downloaded(given, source)
        found = [*filter(None, [declared, downloaded])]
        found += declarations.used_by_steps("a", call, source)
        assert_usable(*missing.commands(found), *(place for each in found for place in each.places))
        if declared and not declared.is_git:
            call.with_url(declared.places[0])


def read_discovered(text, file):
    dependencies = discovered.merge(discovered.read(file), [], finished=True)
    assert_usable(*missing.commands([*{*dependencies, *discovered.read(file)}]))


def read_patches(text, file):
    (file.parent / ".git").mkdir(exist_ok=True)
    file.write_bytes(os.fsencode(text.replace("@ROOT@", str(file.parent))))
    context = SimpleNamespace(workspace=Workspace(file.parent), report=mock.Mock())
    with (
        mock.patch("cindex.deps.git.ask", return_value="edited"),
        Patches(file, context, lambda directory: False).patching(file.parent) as is_allowed,
    ):
        assert not is_allowed


def read_actions(text, file):
    graph = actions.graph_in(text)
    actions.hides_arguments(graph)
    for each in actions.compiles_in(graph, actions.Layout("/r", "/exec", "/base")):
        assert_usable(each.label, *each.command.arguments)


def read_presets(text, file):
    profile = read_profile(file)
    profile.recognises(file.parent)
    profile.unneeded_given({"A": "ON"})
    for preset in profile.presets:
        for name, value in (preset.variables | preset.environment).items():
            assert_usable(name, expand(value, str, {}))


def read_wheel(text, file):
    copy_to(file, "cmake_presets/wheels/flow.json")
    wheel = known_wheels(file.parent)[-1]
    wheel.is_built_from(file.parent)
    assert_usable(wheel.ask)
    assert (file.parent / wheel.module).resolve().parent == file.parent


def read_manifest(text, file):
    file.write_bytes(as_pack(text))
    with mock.patch.object(DependencyCache, "add_commit"):
        read_pack(file, DependencyCache(), file.parent)


def read_compressed_pack(text, file):
    with suppress(Unavailable):
        screen(file)
    with mock.patch.object(DependencyCache, "add_commit"):
        read_pack(file, DependencyCache(), file.parent)


PARSERS = {
    "source": (scan_source, SOURCE),
    "log": (read_log, LOG),
    "command": (read_command, COMMAND),
    "url": (read_url, "https://me:secret@[::1]:8443/a%20b/c.git?d=e#f"),
    "jsonc": (edit_json, '{\n  // Note.\n  "a": [1.5e3, "\\u00e9", {"b": null},], /* c */\n}\n'),
    "database": (lambda text, file: read_database(file, Reporter()), DATABASE),
    "profile": (
        lambda text, file: read_profile(file),
        json.dumps(json.loads((shipped_directory() / "paddle.json").read_text())),
    ),
    "presets": (read_presets, json.dumps(PRESETS)),
    "wheel": (read_wheel, json.dumps(WHEEL)),
    "ninja": (read_ninja_file, NINJA),
    "makefile": (read_makefile, MAKEFILE),
    "depfile": (read_depfile, "a\\ b.h: in.txt \\\n /r/\\#c.txt\n"),
    "cache": (read_cmake_cache, '//Note.\nA:BOOL=ON\n"b c":STRING=d=e\r\n#F:PATH=/g\n'),
    "trace": (read_trace, TRACE),
    "failure": (lambda text, file: ConfigureError(text, file), FAILURE),
    "compiler": (read_compilers_answer, COMPILERS_ANSWER),
    "aquery": (read_actions, json.dumps(ACTIONS)),
    "gitmodules": (read_gitmodules, GITMODULES),
    "declarations": (read_declarations, DECLARATIONS),
    "discovered": (read_discovered, json.dumps(DISCOVERED)),
    "patches": (read_patches, '{"patched": {"@ROOT@": "0"}, "added": {"@ROOT@": ["a"]}}'),
    "manifest": (read_manifest, json.dumps(MANIFEST)),
    "pack": (read_compressed_pack, os.fsdecode(as_pack(json.dumps(MANIFEST), "w:xz"))),
}


def with_odd_value(value, chance):
    if not value or not isinstance(value, dict | list) or chance.random() < 0.15:
        return chance.choice(ODD_VALUES)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = with_odd_value(value[key], chance)
    return value


def damaged(text, chance):
    if chance.random() < 0.3:  # Noise seldom leaves JSON that parses.
        with suppress(ValueError):
            return json.dumps(with_odd_value(json.loads(text), chance))
    for _ in range(chance.randint(1, 4)):
        start = chance.randrange(len(text) + 1)
        end = start + chance.choice([0, 0, 1, 1, 3, 12, 60])
        elsewhere = chance.randrange(len(text) + 1)
        insert = chance.choice(["", chance.choice(NOISE), text[elsewhere : elsewhere + 9]])
        text = text[:start] + insert + text[end:]
    return text


@pytest.mark.parametrize("name", PARSERS)
def test_a_damaged_sample(name, tmp_path):
    (parser, sample), chance, file = PARSERS[name], random.Random(0), tmp_path / "sample"
    file.write_bytes(os.fsencode(sample))
    parser(sample, file)
    for _ in range(CASES):
        text = damaged(sample, chance)
        file.write_bytes(os.fsencode(text))
        try:
            parser(text, file)
        except CindexError:
            pass
        except Exception as error:
            raise AssertionError(ascii(text)) from error
