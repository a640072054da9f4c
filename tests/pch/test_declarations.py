"""A shared precompiled header (PCH) must not change which declarations and pragmas a header sees.

Three typical sources include the headers in one order, and `unusual.cc` in another.
"""

import os
import random
from unittest import mock

import pytest
from fuzzing import CASES
from indexing import header, source, typical_sources

from cindex.indexer.cxx.header_names import (
    DeclaredName,
    HeaderNames,
    Overload,
    Prerequisite,
    UsedName,
)
from cindex.indexer.cxx.pch.declarations import DeclarationOrder
from cindex.indexer.cxx.pch.scanned_file import ScannedFile
from cindex.indexer.cxx.search_path import Origin
from cindex.store.database import Store

COMMON = "//- n.h\n#pragma once\nnamespace n { struct Name; } template <class> struct Traits {};\n"
PACKED = "struct Wire { char tag; int size; };"
CODEC = """template <int N> struct Codec { static int read(); };
template <> struct Codec<5> { static int read(); };"""


def build_in_both_orders(indexer, first, second, use=""):
    """Returns whether `unusual.cc` is clean."""
    headers = header("first.h", first) + header("second.h", second)
    odd = source("unusual.cc", "second.h", "first.h", use)
    status = indexer.write(headers + typical_sources("first.h", "second.h", use) + odd).build()
    assert len(indexer.shared_units()) >= 3
    indexer.assert_equals_exact()
    return status.clean == 4


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("typedef int Size;", "Size size();"),
        ("struct A {};", "struct A; struct B { A a; };"),
        ("struct A { int x; };", "struct A; inline int x(A* a) { return a->x; }"),
        (
            "struct A {};",
            "struct A; template <class T> struct Pair { T a, b; }; struct B { Pair<A> pair; };",
        ),
        ('#include "n.h"\nusing namespace n;', '#include "n.h"\nName name();'),
        ('#include "n.h"\nusing n::Name;', '#include "n.h"\nName name();'),
        (
            '#include "n.h"\ntemplate <> struct Traits<int> {};',
            '#include "n.h"\nTraits<int> traits;',
        ),
        ("struct A {};", "struct A; enum { size = sizeof(A) };"),
        ("struct A {};", "struct A; inline void take(A a) {}"),
        ("struct A { void m(); };", "struct A; inline void A::m() {}"),
        ("int _Odd();", "inline int call() { return _Odd(); }"),
        ('#include "n.h"\nnamespace alias = n;', '#include "n.h"\nalias::Name* name();'),
        ("#include <stdint.h>", "uint64_t wide();"),
    ],
)
def test_a_pch_hides_no_missing_include(indexer, first, second):
    indexer.write(COMMON)
    assert not build_in_both_orders(indexer, first, second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("int f(int);", "int f(long); inline int g() { return f(1); }"),
        ("int f(long); inline int g() { return f(1); }", "int f(int);"),
        ("namespace n { int x; }", "int x; namespace n { inline int g() { return x; } }"),
        (
            "namespace m { struct A; } namespace n { using A = m::A; }",
            "struct A; namespace n { A* g(); }",
        ),
        ("#pragma pack(1)", f"{PACKED}\n{CODEC}\nint n = Codec<sizeof(Wire)>::read();"),
    ],
)
def test_a_name_means_what_it_does_without_the_pch(indexer, first, second):
    assert build_in_both_orders(indexer, first, second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            "bool operator!(Other);",
            "bool operator!(Base); inline bool f(Base b, Other) { return !b; }",
        ),
        (
            "template <class T> struct Id { friend bool operator!(const T&) { return true; } };",
            "bool operator!(Base); inline bool f(Base b) { return !b; }",
        ),
        (
            "template <class T> struct List { using Item = T; };",
            "template <class T> struct List; template <class T> typename List<T>::Item front();",
        ),
        ("namespace n { using Base = ::Base; }", "namespace n { Base make(); }"),
        ("namespace n { using Base = via::Base; }", "namespace n { Base make(); }"),
    ],
)
def test_a_declaration_that_cannot_be_meant_prevents_no_sharing(indexer, first, second):
    alias = "namespace via { using Base = ::Base; }\n"
    indexer.write("//- types.h\n#pragma once\nstruct Base {}; struct Other {};\n" + alias)
    first, second = (f'#include "types.h"\n{each}' for each in (first, second))
    headers = header("first.h", first) + header("second.h", second)
    odd = source("unusual.cc", "second.h", "first.h")
    indexer.write(headers + typical_sources("first.h", "second.h") + odd).build()
    assert "unusual.cc" in indexer.shared_units()
    assert indexer.rows("SELECT count(DISTINCT parent) FROM parses JOIN units ON id = parse") == [
        (1,)
    ]


@pytest.mark.parametrize(
    ("declaration", "use"),
    [
        ("namespace n { struct A; }", "inline void n::B::g() { A* a; }"),
        (
            "namespace n::m { struct A; }",
            "namespace n { using namespace m; inline void g() { A* a; } }",
        ),
        (
            "namespace n::m { int f(int); }",
            "namespace n { using namespace m; int f(long); inline int g() { return f(1); } }",
        ),
    ],
)
def test_a_name_may_be_found_in_a_namespace_that_the_header_does_not_open(
    indexer, declaration, use
):
    types = "struct A; namespace n { namespace m {} struct B { void g(); }; }"
    indexer.write(f"//- types.h\n#pragma once\n{types}\n")
    assert build_in_both_orders(indexer, f'#include "types.h"\n{use}', declaration)


@pytest.mark.parametrize(
    ("use", "is_clean"),
    [
        ("int other();", True),
        ("int banned();", False),
        ("#define A banned", False),
        ("int with$sign();", False),
    ],
)
@pytest.mark.parametrize("then", ["", "#pragma pack()"])
def test_poison_prevents_sharing_only_if_another_file_has_the_name(indexer, use, is_clean, then):
    poison = f"#pragma GCC poison unused banned with$sign\n{then}"
    assert build_in_both_orders(indexer, use, poison) == is_clean
    Store.discard(indexer.context.workspace)  # It is now that of `--exact`.
    indexer.build()
    assert ("unusual.cc" in indexer.shared_units()) == is_clean


def test_units_that_fail_the_check_alike_share_a_new_pch(indexer):
    first, second = "int f(int);", "int f(long); inline int g() { return f(1); }"
    orders = {
        "a": ("first.h", "second.h"),
        "m": ("second.h", "first.h"),
        "z": ("first.h", "second.h"),
    }
    indexer.write(header("first.h", first) + header("second.h", second))
    for prefix, count in (("m", 3), ("a", 8), ("z", 8)):
        indexer.write("".join(source(f"{prefix}{n}.cc", *orders[prefix]) for n in range(count)))
    for name in ("m0.cc", "m1.cc", "m2.cc"):  # The 16 newest sources would not wait for a plan.
        os.utime(indexer.project.root / name, (0, 0))
    indexer.build()
    assert len(indexer.shared_units()) == 19
    indexer.assert_equals_exact()


def test_an_operator_for_a_derived_class_means_what_it_does_without_the_pch(indexer):
    types = "struct Base {}; struct Middle : Base {}; struct Leaf : Middle {};"
    indexer.write(f"//- types.h\n#pragma once\n{types}\n")
    first = '#include "types.h"\nbool operator!(Leaf);'
    second = '#include "types.h"\nbool operator!(Base); inline bool f(Leaf x) { return !x; }'
    assert build_in_both_orders(indexer, first, second)


def test_forward_declarations_and_unrelated_overloads_prevent_no_sharing(indexer):
    first = "struct A {}; bool operator==(A, A); struct B;"
    second = "struct A; struct B { A* a; friend struct C; }; bool operator==(B, B);"
    first += '\n#include "n.h"\nnamespace other { using namespace n; }'
    second += '\n#include "n.h"\nusing n::Name; inline bool same(B b, Name*) { return b == b; }'
    indexer.write(COMMON)
    odd = source("unusual.cc", "second.h", "first.h")
    files = header("first.h", first) + header("second.h", second)
    indexer.write(files + typical_sources("first.h", "second.h") + odd).build()
    assert len(indexer.shared_units()) == 4


@pytest.mark.parametrize(
    "around",
    [
        ("#pragma pack(push, 1)", "#pragma pack(pop)"),
        ('_Pragma("pack(1)")', '_Pragma("pack()")'),
        ("PACK_BEGIN", "PACK_END"),
        ('#include "push.h"', '#include "pop.h"'),
    ],
)
@pytest.mark.parametrize("is_in_header", [False, True])
def test_a_pragma_around_an_include_is_kept(indexer, around, is_in_header):
    macros = '#define PACK_BEGIN _Pragma("pack(push, 1)")\n#define PACK_END _Pragma("pack(pop)")'
    files = "//- push.h\n#pragma pack(push, 1)\n//- pop.h\n#pragma pack(pop)\n"
    packed = f'#include "codec.h"\n{around[0]}\n#include "wire.h"\n{around[1]}'
    files += header("wire.h", PACKED) + header("codec.h", f"{macros}\n{CODEC}")
    files += f"//- packed.h\n#pragma once\n{packed}\n"
    use = "int n = Codec<sizeof(Wire)>::read();"
    odd = source("unusual.cc", "packed.h" if is_in_header else packed, use)
    indexer.write(files + typical_sources("codec.h", "wire.h", use) + odd).build()
    assert indexer.shared_units()
    indexer.assert_equals_exact()


def test_implicit_members_are_found_in_a_chain_of_pchs(indexer):
    """clang declares `Whole`'s members in the second PCH, where they are first used."""
    first = "struct Part { Part(); Part(const Part&); ~Part(); }; struct Whole { Part part; };"
    second = '#include "first.h"\ninline void early() { Whole a, b = a; }'
    use = "struct Outer { Whole whole; }; void late() { Whole whole; Outer a, b = a; }"
    users = "".join(source(f"user{n}.cc", "second.h", use) for n in range(3))
    headers = header("first.h", first) + header("second.h", second)
    indexer.write(headers + typical_sources("first.h") + users).build()
    assert indexer.rows("SELECT count(*) FROM pch_files") == [(2,)]
    indexer.assert_equals_exact()


def random_project(rng):
    """Headers that declare, overload and use a few names, and sources that include them in mostly
    the same order. Each header works in that order, but may rely on what earlier ones declare."""
    names, available, files = [f"h{n}.h" for n in range(6)], [], []
    for number, name in enumerate(names):
        lines = [f'#include "{each}"' for each in names[:number] if rng.random() < 0.2]
        for item in (f"{number}_{n}" for n in range(3)):
            type = rng.choice(["int", "long", "char", "double"])
            declaration, use = rng.choice(
                [
                    (f"int f({type});", f"return f(({type})1);"),
                    (f"int g({rng.choice(['int', 'long'])});", "return g('a');"),
                    (f"struct S{item} {{ {type} x; ~S{item}(); }};", f"S{item} s; return s.x;"),
                    (f"typedef {type} T{item};", f"return T{item}();"),
                    (
                        f"template <class T> int t{item}(T t) {{ return t.get(); }}"
                        f" struct G{item} {{ int get(); }};",
                        f"return t{item}(G{item}());",
                    ),
                ]
            )
            lines.append(declaration)
            available.append(use)
            if rng.random() < 0.3:
                body = rng.choice(available if rng.random() < 0.5 else available[-1:])
                lines.append(f"inline int use{item}() {{ {body} }}")
        files.append(header(name, "\n".join(lines)))
    for number in range(7):
        order = list(names)
        if rng.random() < 0.5:
            order.insert(rng.randrange(6), order.pop(rng.randrange(6)))
        files.append(source(f"u{number}.cc", *order, f"int u() {{ {rng.choice(available)} }}"))
    return "".join(files)


@pytest.mark.parametrize("seed", range(CASES // 50))
def test_random_declarations_give_the_same_index_as_exact(indexer, seed):
    indexer.write(random_project(random.Random(seed))).build()
    assert indexer.shared_units()
    indexer.assert_equals_exact()


def test_a_new_declaration_reopens_only_the_uses_of_its_name(tmp_path):
    order = DeclarationOrder()
    user = ScannedFile(str(tmp_path / "user.h"), Origin.PROJECT)
    uses = [(UsedName("", name, Prerequisite.DEFINITION), 1) for name in "AB"]
    order.record(user, HeaderNames(used=uses))
    assert order.for_file(user, {}) == []

    def checks_after_defining(name, path):
        names = HeaderNames([DeclaredName(1, "", name, Prerequisite.DEFINITION)])
        order.record(ScannedFile(str(tmp_path / path), Origin.PROJECT), names)
        with mock.patch.object(order, "_groups", wraps=order._groups) as groups:
            checks = order.for_file(user, {})
        assert groups.call_count == 1
        return {each.name: len(each.declarations) for each in checks}

    assert checks_after_defining("A", "a.h") == {"A": 1}
    assert checks_after_defining("B", "b.h") == {"A": 1, "B": 1}
    assert checks_after_defining("A", "other_a.h") == {"A": 2, "B": 1}


@pytest.mark.parametrize("is_qualified", [False, True])
def test_an_operator_for_other_classes_does_not_stand_in_for_the_chosen_one(tmp_path, is_qualified):
    """Otherwise its order would count even in the units that lack the chosen one."""
    order = DeclarationOrder()
    files = {n: ScannedFile(str(tmp_path / n), Origin.PROJECT) for n in ("user", "Chosen", "Other")}
    use = UsedName("", "operator!", Prerequisite.DECLARATION, 0, is_qualified, ("@Chosen",))
    order.record(files["user"], HeaderNames(used=[(use, 1)], classes={"@Chosen"}))
    for symbol, name in enumerate(("Chosen", "Other"), 1):
        overload = Overload(False, (f"@{name}",), True)
        declared = DeclaredName(1, "", "operator!", Prerequisite.DECLARATION, symbol, overload)
        order.record(files[name], HeaderNames([declared]))
    checks = order.for_file(files["user"], {})
    assert {each.file for check in checks for each in check.declarations} == {files["Chosen"]}
