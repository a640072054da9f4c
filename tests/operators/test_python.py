"""The queries about Python code. Python itself says what each name means."""

import subprocess
import sys

import pytest
from chains import indexed_project

PROJECT = """
    //- main.cc
    int main() { return 0; }
    #ifdef VERBOSE
    #endif
    //- pack/__init__.py
    import functools
    from . import shapes
    from .first import *
    from .second import *
    from .einsum import einsum
    from .shapes import Square as Box
    renamed = einsum
    bound = functools.partial(einsum, 1)
    //- pack/first.py
    def shared(): pass
    def only_first(): pass
    def hidden(): pass
    //- pack/second.py
    __all__ = ["shared"]
    def shared(): pass
    def hidden(): pass
    //- pack/einsum.py
    def einsum(): pass
    //- pack/shapes.py
    class Shape:
        def area(self): pass
        def describe(self):
            return self.area()
    class Square(Shape):
        def area(self):
            return super().area()
        async def resize(self): pass
    def make() -> Square: pass
    //- pack/without_init/deep.py
    from ..first import only_first as imported
    //- users.py
    import pack
    from pack import only_first, shapes

    def direct():
        only_first()

    def through_attributes():
        return [pack.first.only_first() for _ in range(2)]

    def nested():
        def inner():
            from pack.without_init.deep import imported
            imported()

    def shadowed(only_first):
        only_first()

    def shadowed_by_assignment(values):
        only_first = values[0]
        only_first()

    def not_called():
        return only_first

    class Holder:
        only_first = None
        def method(self):
            only_first()

    def inferred(annotated: shapes.Square):
        created = pack.Box()
        created.area(), annotated.area(), shapes.make().area()
    //- tools/a/util.py
    def helper(): pass
    //- tools/a/run.py
    import util
    util.helper()
    //- tools/b/util.py
    def helper(): pass
    VERBOSE = True
"""
NAMES = [
    *("pack.shared", "pack.only_first", "pack.hidden", "pack.einsum", "pack.Box.area"),
    *("pack.Box.describe", "pack.shapes.Square.resize", "pack.without_init.deep.imported"),
]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return indexed_project(tmp_path_factory, PROJECT).build()


def test_each_name_is_defined_where_python_finds_it(project):
    script = f"""import pack.without_init.deep
for name in {NAMES}: print(eval(name).__code__.co_filename, eval(name).__code__.co_firstlineno)"""
    expected = subprocess.check_output([sys.executable, "-Bc", script], cwd=project.root, text=True)
    with project.index() as index:
        found = [each for name in NAMES for each in index.definitions(name)]
    assert [f"{each.file} {each.line}" for each in found] == expected.splitlines()
    written = [project.text_at(each).partition("(")[0] for each in found]
    assert written == [each.name.split(".")[-1] for each in found]


def test_an_assignment_is_a_definition_whose_uses_are_those_of_its_value_too(project):
    assert project.ask("definitions", "pack.renamed") == ["pack/__init__.py: pack.renamed"]
    assert project.steps("pack.bound") == [
        "pack/__init__.py: python pack.bound",
        "pack/einsum.py: python pack.einsum.einsum",
    ]


def test_callers_follow_the_rules_of_scopes(project):
    assert project.ask("callers", "pack.only_first") == [
        "users.py: users.direct",
        "users.py: users.through_attributes",
        "users.py: users.nested",
        "users.py: users.Holder.method",
    ]
    assert len(project.ask("references", "pack.only_first")) == 4 + 1 + 3  # With three imports.


def test_a_method_is_found_through_self_super_constructors_and_annotations(project):
    assert project.ask("callers", "Square.area") == ["users.py: users.inferred"] * 3
    assert project.ask("callers", "Shape.area") == [
        "pack/shapes.py: pack.shapes.Shape.describe",
        "pack/shapes.py: pack.shapes.Square.area",
    ]


def test_a_script_imports_the_module_beside_it(project):
    use = project.at("tools/a/run.py", "util.^helper")
    assert project.ask("definitions", use) == ["tools/a/util.py: util.helper"]
    assert project.ask("callers", project.at("tools/b/util.py", "^helper")) == []


def test_callees_outline_and_ids(project):
    (callee,) = project.json("callees", "users.direct")
    assert (callee["name"], callee["language"]) == ("pack.first.only_first", "python")
    assert project.places("def", callee["id"]) == ["pack/first.py:2"]
    assert [each["kind"] for each in project.json("outline", "shapes.py")][:2] == [
        "class",
        "method",
    ]


def test_a_name_that_cxx_has_too_means_the_cxx_symbol(tmp_path_factory):
    project = indexed_project(tmp_path_factory, PROJECT + "    //- run.py\n    def main(): pass\n")
    assert project.build().ask("definitions", "main") == ["main.cc: main"]
    assert project.ask("definitions", "run.main") == ["run.py: run.main"]
    assert project.ask("references", "VERBOSE") == ["main.cc: VERBOSE"]
    assert project.places("def", "a/run.py:2:6") == ["tools/a/util.py:1"]
