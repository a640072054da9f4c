"""Each way in which a shared precompiled header (PCH) could change the index.

Most tests have three typical sources that are worth a PCH, and one `odd.cc` that this PCH may not
fit. The index must equal that of `--exact`.
"""

import logging
import random

import pytest
from indexing import header, source, typical_sources

from cindex.indexer.cxx.pch import cache
from cindex.indexer.cxx.pch.order_constraints import OrderConstraints


def check_index(indexer, *files):
    """Compares the index with that of `--exact`, and returns the units that used a PCH."""
    indexer.write("".join(files)).build()
    shared = indexer.shared_units()
    indexer.assert_equals_exact()
    return shared


TYPICAL = {"typical0.cc", "typical1.cc", "typical2.cc"}
SWITCH_HEADER = header("switch.h", "#ifdef WIDE\nint f(long);\n#else\nint f(int);\n#endif")


def test_units_share_a_tree_of_pchs(indexer):
    users = [source(f"b{n}.cc", "a.h", "b.h", f"int b{n} = a() + b();") for n in range(3)]
    indexer.write(
        "".join(
            [header("a.h", "int a();"), header("b.h", "int b();"), typical_sources("a.h"), *users]
        )
    ).build()
    pchs = indexer.rows("SELECT roots, parent NOT NULL FROM parses JOIN pch_files ON parse = id")
    assert pchs == [('["a.h"]', False), ('["b.h"]', True)]
    assert len(indexer.shared_units()) == 6
    assert indexer.rows("SELECT count(*) FROM variants") == [(8,)]
    indexer.assert_equals_exact()


def test_the_standard_library_is_shared(indexer):
    shared = check_index(
        indexer, typical_sources("#include <cstdio>", "#include <utility>", "FILE* file;")
    )
    assert shared == TYPICAL


def test_a_source_defines_a_macro_that_a_header_tests(indexer, caplog):
    caplog.set_level(logging.INFO)
    odd = source("odd.cc", "#define WIDE", "switch.h", "int x = f(1);")
    assert check_index(indexer, SWITCH_HEADER, typical_sources("switch.h"), odd) == TYPICAL
    assert not caplog.messages, (
        "the plan should foresee the conflict, so that no unit is parsed twice"
    )


@pytest.mark.parametrize("name", ["GRÖSSE", "CAFE\N{COMBINING ACUTE ACCENT}"])
def test_a_macro_name_need_not_be_ascii(indexer, name):
    user = header("user.h", f"int {name}();")
    odd = source("odd.cc", f"#define {name} renamed", "user.h")
    assert check_index(indexer, user, typical_sources("user.h"), odd) == TYPICAL


def test_a_header_defines_a_macro_that_a_later_header_tests(indexer):
    wide, odd = header("wide.h", "#define WIDE"), ("wide.h", "switch.h", "int x = f(1);")
    typical = typical_sources("switch.h", "wide.h", "int y = f(1);")
    assert check_index(indexer, SWITCH_HEADER, wide, typical, source("odd.cc", *odd)) >= TYPICAL


def test_a_macro_reaches_a_header_through_another_macro(indexer):
    files = [
        header("outer.h", "#define OUTER INNER"),
        header("inner.h", "#define INNER renamed"),
        header("user.h", '#include "outer.h"\nint OUTER();'),
        typical_sources("user.h", "inner.h"),
        source("odd.cc", "outer.h", "inner.h", "user.h"),
    ]
    assert check_index(indexer, *files) >= TYPICAL
    assert indexer.names("declaration") == {"INNER", "renamed"}


def test_two_headers_define_a_macro_that_a_source_uses(indexer):
    files = [header(f"{name}.h", f"#undef NAME\n#define NAME {name}") for name in ("one", "two")]
    typical = typical_sources("one.h", "two.h", "int NAME();")
    assert (
        check_index(indexer, *files, typical, source("odd.cc", "two.h", "one.h", "int NAME();"))
        >= TYPICAL
    )
    assert indexer.names("declaration") == {"one", "two"}


def test_a_header_defines_its_own_macro_only_in_some_units(indexer):
    own = header("own.h", "#ifdef WANT\n#define WIDE\n#endif\n#ifdef WIDE\nint f(long);\n#endif")
    files = own, header("wide.h", "#define WIDE"), typical_sources("own.h", "wide.h")
    wanting = source("a.cc", "#define WANT", "own.h")
    check_index(indexer, *files, wanting, source("odd.cc", "wide.h", "own.h", "int x = f(1);"))


def test_macro_changes_that_no_other_file_sees_give_no_constraint(indexer):
    body = "#define OWN 1\nint NAME = OWN;\n#ifdef NEVER\n#undef SEEN\n#endif"
    files = [header(f"{name}.h", body.replace("NAME", name)) for name in ("a", "b")]
    files += [header("c.h", "#define SEEN 1\nint c = SEEN;"), typical_sources("a.h", "b.h", "c.h")]
    assert "odd.cc" in check_index(indexer, *files, source("odd.cc", "c.h", "b.h", "a.h"))


@pytest.mark.parametrize(
    "test",
    [
        "#if FROM_COMMAND",
        "#define QUOTES ('\"' + OPT_fast - '\"')\n#if QUOTES",
        "#define ON(x) OPT_##x\n#if ON(fast)",
        "#define JOIN(a, b, c) a##b##c\n#if JOIN(OPT, _, fast)",
    ],
)
def test_a_header_tests_a_macro_that_it_does_not_name(indexer, test):
    indexer.flags = ["-DFROM_COMMAND=OPT_fast"]
    files = header("a.h", f"{test}\nint fast();\n#endif"), typical_sources("a.h")
    assert check_index(indexer, *files, source("odd.cc", "#define OPT_fast 1", "a.h")) == TYPICAL


def test_a_linked_header_includes_from_the_directory_of_the_link(indexer):
    indexer.write("//- inc/cfg.h\nint beside_link;\n//- real/cfg.h\nint beside_target;\n")
    (indexer.project.root / "inc/l.h").symlink_to("../real/l.h")
    check_index(indexer, header("real/l.h", '#include "cfg.h"'), typical_sources("inc/l.h"))
    assert "beside_link" in indexer.names()


def test_a_source_undefines_a_macro_of_the_command(indexer):
    indexer.flags = ["-DWIDE"]
    odd = source("odd.cc", "#undef WIDE", "switch.h", "int x = f(1);")
    assert check_index(indexer, SWITCH_HEADER, typical_sources("switch.h"), odd) == TYPICAL


def test_a_header_without_a_guard_is_read_again_under_new_macros(indexer):
    files = [
        "//- items.def\n#ifdef WIDE\nITEM(wide)\n#else\nITEM(narrow)\n#endif\n",
        header("a.h", '#define ITEM(x) int x##_a();\n#include "items.def"\n#undef ITEM'),
        header("b.h", '#define ITEM(x) int x##_b();\n#include "items.def"\n#undef ITEM'),
        typical_sources("a.h", "b.h"),
        source("odd.cc", "a.h", "#define WIDE", "b.h", "int x = wide_b();"),
    ]
    assert check_index(indexer, *files) >= TYPICAL


@pytest.mark.parametrize(
    "lines",
    [
        ("namespace inner {", "a.h", "}", "int x = inner::f(1);"),
        ("wrapper.h", "int x = inner::f(1);"),
        ("int f(long);", "int x = f(1);", "a.h"),
    ],
)
def test_code_around_or_before_an_include(indexer, lines):
    wrapper = header("wrapper.h", 'namespace inner {\n#include "a.h"\n}')
    files = header("a.h", "int f(int);"), wrapper, typical_sources("a.h"), source("odd.cc", *lines)
    assert check_index(indexer, *files) >= TYPICAL


@pytest.mark.parametrize(("linkage", "is_shared"), [("C++", True), ("C", False)])
def test_an_include_in_a_linkage_block(indexer, linkage, is_shared):
    """libcu++ includes `<nv/target>` in an `extern "C++"` block, and Thrust does so outside one."""
    wrapper = header("wrapper.h", f'extern "{linkage}" {{\n#include "a.h"\n}}')
    files = header("a.h", "int f(int);"), wrapper, typical_sources("wrapper.h")
    shared = check_index(indexer, *files, source("odd.cc", "a.h", "wrapper.h", "int x = f(1);"))
    assert shared == TYPICAL | ({"odd.cc"} if is_shared else set())


@pytest.mark.parametrize(
    ("before", "after", "is_shared"),
    [
        ("#ifdef A\nstruct S : A {\n#else\nstruct S {\n#endif\n};", "", True),
        ("#ifndef A\nnamespace n {\n#else\n#endif", "}", False),
    ],
)
def test_braces_in_the_branches_of_a_conditional(indexer, before, after, is_shared):
    wrapper = header("wrapper.h", f'{before}\n#include "a.h"\n{after}')
    files = header("a.h", "int f(int);"), wrapper, typical_sources("wrapper.h")
    shared = check_index(indexer, *files, source("odd.cc", "a.h", "wrapper.h", "int x = f(1);"))
    assert shared == TYPICAL | ({"odd.cc"} if is_shared else set())


def test_a_wrongly_predicted_include_is_caught_after_the_parse(indexer, caplog):
    caplog.set_level(logging.INFO)
    odd = ("#if __has_builtin(__no_such_thing)", "a.h", "#endif", "int f(long);", "int x = f(1);")
    shared = check_index(
        indexer, header("a.h", "int f(int);"), typical_sources("a.h"), source("odd.cc", *odd)
    )
    assert shared == TYPICAL
    assert [message for message in caplog.messages if "odd.cc" in message]


def test_a_wrongly_predicted_define_is_caught_after_the_parse(indexer):
    odd = (
        "#if !__has_builtin(__no_such_thing)",
        "#define WIDE",
        "#endif",
        "switch.h",
        "int x=f(1);",
    )
    assert (
        check_index(indexer, SWITCH_HEADER, typical_sources("switch.h"), source("odd.cc", *odd))
        == TYPICAL
    )


def test_a_header_that_needs_a_declaration_from_before_it(indexer):
    bases = [f"//- base{n}.h\n#pragma once\nstruct Base {{ int m{n}; }};\n" for n in range(3)]
    users = [source(f"u{n}.cc", "a.h", f"base{n}.h", "derived.h") for n in range(3)]
    files = (
        header("a.h", "int a();"),
        header("derived.h", "struct Derived : Base {};"),
        *bases,
        *users,
    )
    assert len(check_index(indexer, *files)) == 3
    assert indexer.indexed.status.clean == 3


def test_a_specialization_that_a_pch_would_put_after_its_use(indexer):
    files = [
        header("box.h", "template <class T> struct Box {};"),
        header("use.h", '#include "box.h"\nconstexpr int size = sizeof(Box<int>);'),
        "//- special.h\n#pragma once\ntemplate <> struct Box<int> { int x; };\n",
        typical_sources("use.h"),
        source("odd.cc", "box.h", "special.h", "use.h"),
    ]
    assert check_index(indexer, *files) >= TYPICAL
    assert indexer.indexed.status.clean == 4


def test_other_headers_are_precompiled_despite_a_broken_header(indexer):
    files = header("a.h", "int a();"), header("broken.h", '#include "absent.h"\nint b();')
    assert check_index(indexer, *files, typical_sources("a.h", "broken.h")) == TYPICAL
    assert indexer.indexed.status.with_errors == 3
    assert "b" in indexer.names("declaration")


@pytest.mark.parametrize(
    ("more", "is_shared"), [("void f() {\n#pragma unroll\n{} }", True), ("int x = unknown;", False)]
)
def test_order_independent_errors_need_no_second_parse(indexer, more, is_shared):
    indexer.flags = ["-x", "cuda", "--cuda-host-only", "-nocudainc", "-nocudalib"]
    failure = header(
        "failure.h", "struct Failure { Failure(int); };\n#define FAIL throw Failure(1)"
    )
    odd = source("odd.cc", "failure.h", "__attribute__((global)) void kernel() { FAIL; }", more)
    shared = check_index(indexer, failure, typical_sources("failure.h"), odd)
    assert ("odd.cc" in shared) == is_shared
    assert len(indexer.rows("SELECT * FROM errors")) == 3


def test_forced_includes_come_first(indexer):
    indexer.flags = ["-include", "@ROOT@/forced.h"]
    forced = "//- forced.h\n#define WIDE\nint unguarded = 1;\n"
    assert (
        check_index(indexer, SWITCH_HEADER, forced, typical_sources("switch.h", "int x = f(1);"))
        == TYPICAL
    )


def test_pch_files_stay_within_the_budget(indexer):
    pairs = [(h, n) for h in "abcdefghij" for n in range(2)]
    files = [header(f"{h}.h", f"int {h}();") for h in "abcdefghij"]
    users = [source(f"{h}{n}.cc", f"{h}.h") for h, n in pairs]
    indexer.write("".join(files + users)).build(pch_budget=1)
    assert len(indexer.shared_units()) == 20
    kept = list(indexer.project.root.glob(".cindex/pch/*.pch"))
    assert 0 < len(kept) < 10
    assert sum(path.stat().st_size for path in kept) <= 2**20


@pytest.mark.parametrize("damaged", [None, "*.pch", "*.zst"])
def test_an_edit_unpacks_the_chain_of_compressed_pchs(indexer, monkeypatch, damaged):
    headers = header("base.h", "int base();") + header("more.h", "int more();")
    users = [source(f"more{n}.cc", "base.h", "more.h") for n in range(3)]
    indexer.write(headers + typical_sources("base.h") + "".join(users)).build()
    directory = indexer.project.root / ".cindex/pch"

    def damage(pattern):
        for path in directory.glob(pattern) if damaged == pattern else ():
            path.write_bytes(path.read_bytes()[:-100])

    damage("*.pch")
    times = {path: path.stat().st_mtime_ns for path in directory.glob("*.pch")}
    with monkeypatch.context() as patch:
        patch.setattr(cache, "_MIN_BYTES_TO_COMPRESS", 0)
        patch.setattr(cache, "_BYTES_KEPT_WHILE_EDITING", 0)
        indexer.build()
    assert len(list(directory.glob("*.zst"))) == (0 if damaged == "*.pch" else 2)
    damage("*.zst")
    indexer.write(source("more0.cc", "base.h", "more.h", "int edited = base() + more();")).build()
    assert ("more0.cc" in indexer.shared_units()) == (not damaged)
    unpacked = {path: path.stat().st_mtime_ns for path in directory.glob("*.pch")}
    assert unpacked == ({} if damaged == "*.zst" else times)
    indexer.assert_equals_exact()


def test_a_pch_that_was_compressed_before_an_interruption_is_kept(indexer, monkeypatch):
    indexer.write(header("base.h", "int base();") + typical_sources("base.h"))
    compress = cache.PchCache.compress

    def compress_and_stop(*arguments, **keywords):
        compress(*arguments, **keywords)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(cache, "_MIN_BYTES_TO_COMPRESS", 0)
        patch.setattr(cache, "_BYTES_KEPT_WHILE_EDITING", 0)
        patch.setattr(cache.PchCache, "compress", compress_and_stop)
        indexer.build()
    assert list(indexer.project.root.glob(".cindex/pch/*.zst"))
    indexer.write(source("typical0.cc", "base.h", "int edited = base();")).build()
    assert "typical0.cc" in indexer.shared_units()


@pytest.mark.parametrize("seed", range(12))
def test_random_projects_give_the_same_index_as_exact(indexer, seed):
    rng = random.Random(seed)

    def directive(owner, headers):
        macro = f"M{rng.randrange(6)}"
        include = f'#include "h{rng.choice(headers)}.h"' if headers else ""
        declaration = f"#ifdef {macro}\nint {owner}_on();\n#else\nint {owner}_off();\n#endif"
        changes = [f"#undef {macro}", f"#undef {macro}\n#define {macro}"]
        return rng.choice(
            [
                include,
                include,
                f"#ifndef {macro}\n{include}\n#endif",
                declaration,
                rng.choice(changes),
            ]
        )

    def lines(owner, headers, number):
        return "\n".join(directive(f"{owner}_{n}", headers) for n in range(number))

    headers = [header(f"h{n}.h", lines(f"h{n}", range(n), 3)) for n in range(8)]
    sources = [source(f"s{n}.cc", "h0.h", lines(f"s{n}", range(8), 5)) for n in range(10)]
    assert check_index(indexer, *headers, *sources)


def test_an_umbrella_header_is_precompiled_without_a_guard(indexer):
    parts = header("config.h", "#define HAS_PARTS 1"), header("part.h", "int part();")
    umbrella = '//- all.h\n#include "config.h"\n#if HAS_PARTS\n#include "part.h"\n#endif\n'
    wrappers = [
        f'//- wrapper{n}.h\n#pragma once\n#include "all.h"\nint wrapper{n}();\n' for n in range(3)
    ]
    users = [source(f"u{n}.cc", f"wrapper{n}.h", "int x = part();") for n in range(3)]
    indexer.write("".join([*parts, umbrella, *wrappers, *users])).build()
    assert len(indexer.shared_units()) == 3
    assert indexer.rows("SELECT roots FROM parses JOIN pch_files ON parse = id") == [('["all.h"]',)]
    indexer.assert_equals_exact()


def test_testing_whether_a_macro_is_defined_does_not_expand_it(indexer):
    files = [
        header("outer.h", "#define OUTER INNER"),
        header("inner.h", "#define INNER 1"),
        header("asks.h", '#include "outer.h"\n#if defined(OUTER)\nint f();\n#endif'),
        typical_sources("asks.h", "inner.h"),
    ]
    indexer.write("".join([*files, source("odd.cc", "inner.h", "asks.h")])).build()
    assert len(indexer.shared_units()) == 4
    assert indexer.rows("SELECT count(*) FROM parses JOIN pch_files ON parse = id") == [(1,)]
    indexer.assert_equals_exact()


def test_a_local_class_is_indexed_unless_commented_out_or_skipped(indexer):
    body = "// struct Commented {};\n#if 0\nstruct Off {};\n#endif\nvoid f() { struct Local {} l; }"
    check_index(indexer, header("a.h", body), typical_sources("a.h"))
    assert {name.rpartition("::")[2] for name in indexer.names()} & {
        "Commented",
        "Off",
        "Local",
    } == {"Local"}


CONDITIONAL_INCLUDE = '#ifdef HAVE\n#include "native.h"\n#else\n#include "compat.h"\n#endif\n'


@pytest.mark.parametrize(
    ("umbrella", "in_compat"), [(CONDITIONAL_INCLUDE, "#define HAVE"), ('#include "pick.h"\n', "")]
)
def test_an_umbrella_header_takes_another_branch_when_read_again(indexer, umbrella, in_compat):
    files = [
        f'//- all.h\n{umbrella}#include "big.h"\n//- pick.h\n{CONDITIONAL_INCLUDE}',
        header("big.h", "int big();"),
        header("native.h", "int pick(int);"),
        header("compat.h", f"{in_compat}\nint pick(long);"),
        header("later.h", "" if in_compat else "#define HAVE"),
    ]
    check_index(indexer, *files, typical_sources("all.h", "later.h", "int x = pick(1);"))


CONDITIONAL_START = ("#ifdef EARLY", "int f(long);", "#endif", "calls.h")
CALLS_HEADER = header("calls.h", "int f(int);\ninline int g() { return f(1L); }")


def test_inactive_code_above_an_include_allows_the_pch(indexer):
    odd = source("odd.cc", *CONDITIONAL_START)
    assert check_index(indexer, CALLS_HEADER, typical_sources("calls.h"), odd) == TYPICAL | {
        "odd.cc"
    }


@pytest.mark.parametrize(
    ("flags", "start"),
    [(["-DEARLY"], []), ([], ["#define EARLY"]), ([], ["early.h"]), ([], ['#include "early.cc"'])],
)
def test_active_code_above_an_include_prevents_the_pch(indexer, flags, start):
    indexer.flags = flags
    definers = "//- early.h\n#define EARLY\n//- early.cc\n#define EARLY\n"
    odd = source("odd.cc", *start, *CONDITIONAL_START)
    assert check_index(indexer, CALLS_HEADER, definers, typical_sources("calls.h"), odd) == TYPICAL


@pytest.mark.parametrize(("outer", "is_shared"), [("NEVER", True), ("__cplusplus", False)])
def test_an_ifdef_gives_a_constraint_unless_it_is_always_skipped(indexer, outer, is_shared):
    port = header("port.h", f"#ifdef {outer}\n#ifdef WIDE\nint wide;\n#endif\n#endif")
    files = [port, header("wide.h", "#define WIDE"), source("odd.cc", "wide.h", "port.h")]
    assert (
        "odd.cc" in check_index(indexer, *files, typical_sources("port.h", "wide.h"))
    ) == is_shared


@pytest.mark.parametrize(("own", "is_shared"), [("#include <utility>", True), ("", False)])
def test_a_macro_that_several_standard_headers_define(indexer, own, is_shared):
    user = header("user.h", f"{own}\n#if __cpp_lib_integer_sequence\nint modern;\n#endif")
    odd = source("odd.cc", "#include <version>", "user.h")
    typical = typical_sources("user.h", "#include <version>", "#include <utility>")
    indexer.write(user + typical + odd).build()
    parses_of_header = indexer.rows(
        """SELECT count(*) FROM parse_variants JOIN variants ON variants.id = variant
           JOIN files ON files.id = file WHERE CAST(path AS TEXT) = 'user.h'"""
    )
    assert (parses_of_header == [(1,)]) == is_shared
    assert "modern" in indexer.names()


@pytest.mark.parametrize(
    ("forced", "is_shared"),
    [
        ("#define R", True),
        ('#define R\n#pragma push_macro("R")\n#undef R\n#pragma pop_macro("R")', True),
        ("#if __has_builtin(__no_such_thing)\n#define R\n#endif", False),
        ("", False),
    ],
)
def test_an_undef_that_a_forced_include_rules_out(indexer, forced, is_shared):
    indexer.flags = ["-DWIDE", "-include", "@ROOT@/forced.h"]
    undef = header("undef.h", "#ifndef R\n#undef WIDE\n#endif")
    files = [
        SWITCH_HEADER,
        undef,
        f"//- forced.h\n{forced}\n",
        typical_sources("switch.h", "undef.h"),
    ]
    odd = source("odd.cc", "undef.h", "switch.h", "int x = f(1);")
    assert (check_index(indexer, *files, odd) == TYPICAL | {"odd.cc"}) == is_shared


def test_include_next_of_another_name_is_predicted(indexer, caplog):
    """libstdc++'s `<cstdlib>` skips the `stdlib.h` in its own directory in this way."""
    caplog.set_level(logging.INFO)
    indexer.flags = ["-I@ROOT@/near", "-I@ROOT@/far"]
    files = [
        header("near/wrapper.h", "#include_next <base.h>"),
        header("near/base.h", "int near();"),
        header("far/base.h", "int far();"),
        source("a.cc", "base.h", "wrapper.h"),
    ]
    assert check_index(indexer, *files, typical_sources("wrapper.h")) >= TYPICAL
    assert not caplog.messages


@pytest.mark.parametrize(
    ("config", "outer"),
    [
        ("#if 1\n#define FEATURE\n#else\n#undef FEATURE\n#endif", "1"),
        ("#if 1\n#define FEATURE\n#endif\n#if 0\n#undef FEATURE\n#endif", "1"),
        ("#define FEATURE", "__is_target_os(linux) || __is_target_os(darwin)"),
        ("#define FEATURE", "'A' == 65"),
        ("#define FEATURE", "-1 > 0u"),
    ],
)
def test_a_feature_macro_that_only_one_unit_defines(indexer, config, outer):
    user = header("user.h", f"#if {outer}\n#ifdef FEATURE\nint feature;\n#endif\n#endif")
    odd = source("odd.cc", "config.h", "user.h")
    check_index(
        indexer, user, f"//- config.h\n#pragma once\n{config}\n", typical_sources("user.h"), odd
    )
    assert "feature" in indexer.names()


def test_a_macro_that_every_source_defines_gives_few_constraints(indexer, monkeypatch):
    found, original = set(), OrderConstraints.for_file

    def recording_for_file(*arguments):
        constraints = original(*arguments)
        found.update(constraints)
        return constraints

    monkeypatch.setattr(OrderConstraints, "for_file", recording_for_file)
    log = header("log.h", "void put(int);\n#define LOG() put(TAG)")
    users = [
        source(f"s{n}.cc", f"#define TAG {n}", "log.h", f"void f{n}() {{ LOG(); }}")
        for n in range(12)
    ]
    assert len(check_index(indexer, log, *users)) == 12
    assert len(found) <= 12
