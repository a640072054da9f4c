"""The links follow edits, travel in exports, and survive bad files."""

import json
import shutil
from codecs import BOM_UTF8

import pytest
from chains import IndexedProject, indexed_project
from support import wait_until

from cindex.api import NothingFound
from cindex.workspace.operator_rules import check_rules, read_operator_rules

RULES = {
    "version": 1,
    "registrations": [
        {
            "match": ["my::define"],
            "values": {
                "name": {"arguments": [0]},
                "function": {"read": "function", "arguments": [1]},
            },
            "links": [{"from": ["kernel:{name}"], "role": "kernel", "to": "{function}"}],
        }
    ],
    "schemas": [
        {
            "files": ["ops.yaml"],
            "values": {"name": {"key": "name"}, "kernel": {"key": "kernel"}},
            "links": [
                {"from": ["operator:{name}"], "role": "schema"},
                {"from": ["operator:{name}"], "role": "kernel", "to": "kernel:{kernel}"},
                {"from": ["python:native.{name}"], "role": "operator", "to": "operator:{name}"},
            ],
        }
    ],
}
PROJECT = f"""
    //- kernels.cc
    namespace my {{ int define(const char *, void (*)()); }}
    void first() {{}}
    void second() {{}}
    int one = my::define("one", first), two = my::define("two", second);
    //- ops.yaml
    - {{name: scale, kernel: one}}
    //- app.py
    import native
    def run(): native.scale()
    //- cmake_presets/operators/my.json
    {json.dumps(RULES)}
"""


@pytest.fixture
def project(tmp_path_factory):
    return indexed_project(tmp_path_factory, PROJECT).build()


def edit(project, file, old, new):
    (project.root / file).write_text((project.root / file).read_text().replace(old, new))


def test_the_shipped_rules_are_valid(tmp_path):
    rules = read_operator_rules(tmp_path)
    check_rules(rules)
    assert rules.registrations and rules.schemas


def test_an_edit_in_each_language_is_reported_and_then_indexed(project):
    assert project.kernels("app.run") == ["first"]
    edit(project, "ops.yaml", "one", "two")
    assert "ops.yaml has changed" in project.run("op", "app.run").stderr
    assert project.build().kernels("app.run") == ["second"]
    assert project.json("status")["parsed_last_run"] == 0
    edit(project, "kernels.cc", '"two", second', '"two", first')
    (project.root / "app.py").rename(project.root / "moved.py")
    assert project.build().kernels("moved.run") == ["first"]
    with pytest.raises(NothingFound):
        project.chain("app.run")


def test_an_edit_of_the_rules_parses_the_sources_again(project):
    edit(project, "cmake_presets/operators/my.json", "my::define", "my::other")
    assert project.build().kernels("app.run") == []


def test_the_watcher_follows_python_and_schemas(project):
    project.run("watch", "--daemon")
    try:
        edit(project, "ops.yaml", "one", "two")
        wait_until(lambda: project.kernels("app.run") == ["second"])
        project.write("//- new.py\nimport native\nnative.scale()\n")
        wait_until(lambda: "new.py: new [binding]" in project.ask("callers", "second"))
    finally:
        project.run("watch", "--stop")


def test_an_export_carries_the_links(project, tmp_path):
    project.run("export", tmp_path / "index.cindex")
    copy = tmp_path.resolve() / "copy"
    shutil.copytree(project.root, copy, ignore=shutil.ignore_patterns(".cindex"))
    edit(other := IndexedProject(copy), "commands.json", str(project.root), str(copy))
    flags = "--from", "commands.json", "--no-infer", "--clangd", "none"
    other.run("import", tmp_path / "index.cindex", *flags)
    assert other.json("status")["parsed_last_run"] == 0
    assert other.steps("app.run") == project.steps("app.run")


def test_files_as_editors_save_them_read_like_clean_ones(project):
    for name in ("app.py", "ops.yaml", "cmake_presets/operators/my.json"):
        file = project.root / name
        file.write_bytes(BOM_UTF8 + file.read_bytes().replace(b"\n", b"\r\n"))
    (project.root / "latin.py").write_bytes(
        b"# coding: latin-1\nimport app\ndef caf\xe9(): app.run()"
    )
    assert project.build().kernels(project.at("app.py", "native.^scale")) == ["first"]
    assert project.kernels("latin.café") == ["first"]


def test_a_file_with_errors_is_named_and_costs_only_itself(project):
    for name, content in {
        "broken.py": b"def (",
        "deep.py": b"x = " + b"-" * 50_000 + b"1",
        "long.py": b"x = " + b"a.b() + " * 200 + b"1",
        "nul.py": b"\0\xff",
        "cycle.py": b"from cycle import *\nfrom cycle import a as b, b as a\nclass C(C): pass\n",
    }.items():
        (project.root / name).write_bytes(content)
    said = project.build().run("callers", "first").stderr
    assert "3 files could not be indexed, such as broken.py (line 1: invalid syntax)." in said
    assert project.kernels("app.run") == ["first"]
    assert project.json("op", "cycle.C.a") == project.json("op", "cycle.a.b") == []
    (project.root / "ops.yaml").write_text("- {name: [")
    assert "ops.yaml is not indexed" in project.build().run("op", "ops.yaml:1:1", status=1).stderr


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"version": 2}, "it has version 2"),
        ({"registration": []}, "unknown field `registration`"),
        ({"entryPoints": ["("]}, "`(` is not a regular expression"),
        ({"schemas": [{"files": ["../a"], "values": {}, "links": []}]}, "inside the checkout"),
        ({"schemas": [{"files": ["**.yaml"], "values": {}, "links": []}]}, "is not a glob"),
        (json.loads(json.dumps(RULES).replace("{kernel}", "{kernal}")), "the value `kernal`"),
        (json.loads(json.dumps(RULES).replace("python:", "")), "`native.{name}` starts with none"),
    ],
)
def test_invalid_rules_are_refused_with_the_cause(tmp_path, rules, cause):
    project = IndexedProject(tmp_path).write("//- main.cc\nint main() {}\n")
    project.write(f"//- cmake_presets/operators/my.json\n{json.dumps(rules)}")
    said = project.run("build", "--clangd", "none", status=2).stderr
    assert "my.json cannot be used" in said and cause in said
