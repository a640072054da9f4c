"""`cindex impact`, on a CMake project with CTest, GoogleTest and pytest tests."""

import os
import re
import subprocess
import sys

import pytest
from support import Project, need

import cindex
from cindex.query.impact import analysis, python_changes, python_tests

PROJECT = """
    //- CMakeLists.txt
    cmake_minimum_required(VERSION 3.18)
    project(shop CXX)
    enable_testing()
    include(GoogleTest)
    add_library(core price.cc stock.cc plugins.cc)
    add_library(native MODULE native.cc)
    target_link_libraries(native core)
    foreach(name price stock)
      add_executable(${name}_check ${name}_check.cc)
      target_link_libraries(${name}_check core)
      add_test(NAME "${name}.c++" COMMAND ${name}_check)
    endforeach()
    add_executable(cases cases.cc)
    target_link_libraries(cases core)
    gtest_add_tests(TARGET cases)
    add_test(NAME script COMMAND python3 ${CMAKE_SOURCE_DIR}/tests/test_shop.py)
    //- shop.h
    #pragma once
    #define RATE 2
    int tax(int), price(int), stock(), discount(), load_plugins();
    struct Shelf { virtual int count(); };
    int restock();
    enum Size {
      kSmall,
      kLarge,
    };
    //- price.cc
    #include "shop.h"

    int tax(int net) {
      return net * RATE;
    }

    int price(int net) {
      return net + tax(net);
    }

    int discount() {
      return 1;
    }
    //- stock.cc
    #include "shop.h"
    struct Rack : Shelf { int count() override { return 2; } };
    int stock() { Rack rack; Shelf& shelf = rack; return shelf.count(); }
    int restock() {
    #include "restock.inc"
    }
    //- restock.inc
    return 0;
    //- plugins.cc
    int load_plugins() { return 0; }
    static int loaded = load_plugins();
    int load_named() { return 0; }
    static int named = load_named();
    int use_named() { return named; }
    __attribute__((constructor)) void on_load() {}
    //- price_check.cc
    #include "shop.h"
    int main() { int (*function)(int) = price; return function(0); }
    //- stock_check.cc
    #include "shop.h"
    int main() { return stock(); }
    //- cases.cc
    #include <gtest/gtest.h>
    #include "shop.h"
    TEST(Price_Rules, Adds_Tax) { EXPECT_EQ(price(1), 3); }
    struct Stocked : testing::Test { void SetUp() override { stock(); } };
    TEST_F(Stocked, IsEmpty) {}
    TEST(Other, Restocks) { restock(); }
    TEST(Other, IsLarge) { EXPECT_EQ(kLarge, 1); }
    struct Buffer : std::streambuf { int overflow(int) override { return 0; } };
    TEST(Other, Streams) { Buffer buffer; }
    struct Rates : testing::TestWithParam<int> {};
    TEST_P(Rates, Apply) {
      tax(GetParam());
    }
    //- native.cc
    #include "shop.h"
    struct PyMethodDef { const char* ml_name; int (*ml_meth)(); };
    struct PyModuleDef { const char* m_name; PyMethodDef* m_methods; };
    static int gross() { return price(1); }
    static PyMethodDef methods[] = {{"gross", gross}, {"discount", discount}};
    static PyModuleDef module = {"native", methods};
    void* PyInit_native() { return &module; }
    //- shop/__init__.py
    import native

    def total(count):
        \"\"\"Adds up the prices.\"\"\"
        return count * native.gross()

    def saving():
        return native.discount()
    //- tests/test_shop.py
    import unittest
    from shop import saving, total

    def test_total():
        assert total(1)

    def test_nothing():
        pass

    class TestSaving(unittest.TestCase):
        def setUp(self):
            self.function = saving

        def test_it(self):
            pass

    class TestMore(TestSaving):
        pass
    //- shop/fixtures.py
    def cart(): pass
    //- tests/test_cart.py
    from shop.fixtures import cart
    def test_cart(cart): pass
    //- .gitignore
    __pycache__
    """
PRICE_TESTS = {"price.c++", "Price_Rules.Adds_Tax", "script", "tests/test_shop.py::test_total"}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    if not os.path.exists("/usr/include/gtest/gtest.h") and not os.environ.get("CI"):
        pytest.skip("GoogleTest's headers are not installed")
    project = Project(tmp_path_factory.mktemp("shop").resolve()).write(PROJECT).commit()
    project.run("build", "--clangd", "none", "--strict")
    return project


@pytest.fixture
def shop(built):
    yield built
    built.git("checkout", ".")


def edit(project, file, old, new):
    path = project.root / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def touched(impact):
    return {each.name for each in impact.symbols if each.depth == 0}


def units(impact):
    return {os.path.basename(each) for each in impact.units}


def test_a_function_affects_its_callers_and_their_tests(shop):
    impact = cindex.open(shop.root).impact("price")
    depths = {each.name: each.depth for each in impact.symbols}
    assert [depths[name] for name in ("price", "gross", "main", "shop.total")] == [0, 1, 1, 2]
    assert "stock" not in depths and "tax" not in depths
    assert (units(impact), set(impact.tests), impact.notes) == ({"price.cc"}, PRICE_TESTS, [])
    assert impact.targets == ["cases", "core", "native", "price_check", "stock_check"]


@pytest.mark.parametrize(
    ("changed", "tests"),
    [
        ("RATE", {*PRICE_TESTS, "stock.c++", "Rates.Apply", "*/Rates.Apply/*"}),
        ("Rack::count", {"stock.c++", "Stocked.IsEmpty"}),
        ("restock.inc", {"Other.Restocks"}),
        ("Buffer::overflow", {"Other.Streams"}),
        ("shop.fixtures.cart", {"tests/test_cart.py"}),
        ("stock_check.cc", {"stock.c++"}),
        ("shop.total", {"script", "tests/test_shop.py::test_total"}),
        ("discount", {"script", "tests/test_shop.py"}),
    ],
)
def test_tests(shop, changed, tests):
    assert set(cindex.open(shop.root).impact(changed).tests) == tests


@pytest.mark.parametrize("function", ["load_plugins", "load_named", "on_load"])
def test_code_that_runs_at_start_up_affects_every_program_that_links_it(shop, function):
    tests = set(cindex.open(shop.root).impact(function).tests)
    assert {"price.c++", "stock.c++", "Stocked.IsEmpty", "Rates.Apply"} <= tests


@pytest.mark.parametrize("changed", ["shop.h", "RATE", "load_plugins"])
def test_a_walk_that_ends_early_gives_the_same_answer(shop, monkeypatch, changed):
    monkeypatch.setattr(python_tests, "MAX_BOUND_FUNCTIONS", 0)
    monkeypatch.setattr(analysis, "MAX_BOUND_FUNCTIONS", 0)
    whole = cindex.open(shop.root).impact(changed, limit=1)
    monkeypatch.setattr(analysis, "_SYMBOLS_BEFORE_FIRST_CHECK", 0)
    assert cindex.open(shop.root).impact(changed, limit=1) == whole
    assert whole.is_cut


def test_a_header_affects_the_units_that_read_it(shop):
    impact = shop.json("impact", "shop.h")
    assert len(impact["units"]) == 6 and str(shop.root / "plugins.cc") not in impact["units"]
    assert {"name", "kind", "file", "line", "column", "id"} <= impact["symbols"][0].keys()


def test_the_formats_feed_ctest_and_pytest(shop):
    def arguments(format):
        return shop.run("impact", "price", "--format", format).stdout.splitlines()

    ctest = [need("ctest"), "--test-dir", shop.root / ".cindex/build", "-N", "-R"]
    listed = subprocess.check_output([*ctest, *arguments("ctest")], text=True)
    assert set(re.findall(r"Test +#\d+: (.+)", listed)) == {t for t in PRICE_TESTS if "::" not in t}
    pytest_command = [sys.executable, "-m", "pytest", "-q", "--co", "-p", "no:cacheprovider"]
    native = shop.root / ".cindex/stand-in"
    native.mkdir(exist_ok=True)
    (native / "native.py").touch()
    environment = {**os.environ, "PYTHONPATH": str(native), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    collected = subprocess.check_output(
        [*pytest_command, *arguments("pytest")], cwd=shop.root, env=environment, text=True
    )
    assert collected.startswith("tests/test_shop.py::test_total\n\n1 test collected")
    assert (
        cindex.open(shop.root).impact("tax").gtest_filter == "Price_Rules.Adds_Tax:*Rates*.Apply*"
    )


@pytest.mark.parametrize(
    ("old", "new", "names"),
    [
        ("return 1;", "int one = 1;\n  return one;", {"discount"}),
        ("  return net * RATE;\n", "", {"tax"}),
        ("int price(", "// The gross price.\n\nint price(", set()),
        ("int price(", "/*\nint price(", {"price"}),
        ('"shop.h"\n', '"shop.h"\n#define net gross\n', {"tax", "price", "discount"}),
    ],
)
def test_a_diff_that_is_not_indexed_yet(shop, old, new, names):
    edit(shop, "price.cc", old, new)
    if "/*" in new:
        edit(shop, "price.cc", "\nint discount", "*/\nint discount")
    impact = cindex.open(shop.root).impact(diff="HEAD")
    assert (touched(impact), units(impact)) == (names, {"price.cc"})
    assert "price.cc has changed since the last build" in impact.notes[-1]


def test_an_enumerator_changes_the_values_below_it(shop):
    edit(shop, "shop.h", "kSmall,", "kSmall = 5,")
    assert "Other.IsLarge" in cindex.open(shop.root).impact(diff="HEAD").gtest_cases


def test_a_case_that_is_not_indexed_yet_is_selected(shop):
    edit(shop, "cases.cc", "TEST(Other, Restocks)", "TEST(Other, Renamed)")
    impact = cindex.open(shop.root).impact(diff="HEAD")
    assert re.search(impact.ctest_regex, "Other.Renamed") and "Other.Renamed" in impact.gtest_filter


def test_the_names_that_a_python_file_loses():
    assert python_changes.removed_names(b"from a import b, c", b"from d import b") == {"b", "c"}
    assert python_changes.removed_names(b"class A:\n def f(): x = 1", b"class A: y = 1") == {"f"}


def test_a_changed_build_file_selects_all_tests(shop):
    edit(shop, "CMakeLists.txt", "enable_testing()", "enable_testing()\nadd_definitions(-DX)")
    impact = cindex.open(shop.root).impact(diff="HEAD")
    assert (impact.ctest_regex, impact.gtest_filter) == (".", "*")
    assert impact.python_tests == ["tests/test_cart.py", "tests/test_shop.py"]
    assert impact.notes == ["The index lacks CMakeLists.txt, so all tests are listed."]


def test_a_diff_that_is_indexed(shop):
    edit(shop, "price.cc", "int tax(", "static int added() { return 0; }\n\nint tax(")
    edit(shop, "price.cc", "return 1;", "return added();")
    edit(shop, "shop/__init__.py", "count * native", "2 * count * native")
    edit(shop, "shop/fixtures.py", "def cart", "def basket")
    shop.write("//- notes.txt\n")
    shop.run("build")
    impact = cindex.open(shop.root).impact(diff="HEAD")
    (shop.root / "notes.txt").unlink()
    shop.git("checkout", ".")
    shop.run("build")
    assert touched(impact) == {"added", "discount", "shop.total", "shop.fixtures.basket"}
    assert "tests/test_cart.py" in impact.python_tests
    assert impact.notes == ["The index lacks notes.txt, so that change is not followed."]


def test_no_change_and_bad_revisions(shop):
    assert "Nothing is affected" in shop.run("impact", "--diff", "HEAD", status=1).stderr
    for revision in ("absent", "--output=written"):
        with pytest.raises(cindex.CindexError, match="git cannot list the changes"):
            cindex.open(shop.root).impact(diff=revision)
    assert shop.changed_files() == []


def test_chains_and_trees_cross_from_python(shop):
    index = cindex.open(shop.root)
    chain = [(each.name, each.via) for each in index.path("test_total", "tax")]
    assert chain[1:] == [("shop.total", None), ("gross", "binding"), ("price", None), ("tax", None)]
    assert "tax" in {each.name for each in index.callees("shop.total", depth=4)}
    assert "test_shop.test_total" in {each.name for each in index.callers("tax", depth=4)}
    assert [each.name for each in index.path("native.gross", "price")][1:] == ["gross", "price"]
    assert index.path("test_total", "shop.total")[-1].name == "shop.total"
    [total] = index.show("shop/__init__.py:5")
    assert (total.signature, total.documentation) == ("def total(count)", "Adds up the prices.")
    assert "Did you mean shop.total?" in index.show("shop.totl").notes[0]
