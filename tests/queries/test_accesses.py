"""`refs --writes` and `refs --reads`."""

import re

import pytest
from chains import indexed_project

import cindex

# A comment says what the line does with each name: w writes, r reads, and ? may do either.
SOURCE = """
    struct Text { Text& operator=(const Text&); void operator+=(int); int size() const;
                  void clear(); int* begin(); int* end(); static int make(); };
    struct Temporary { Temporary(); ~Temporary(); };
    struct Base { int base; };
    struct Part : Base { int one; int many[2]; };
    struct S {
      int x, *pointer; Text text; Part part; char buffer[8];
      S() : x(1) {}  // x=w
      int& mutable_x() { return x; }  // x=?
      const int& const_x() { return x; }  // x=r
      void use();
    };
    int global;
    S& get(Temporary);
    void by_reference(int&), by_const(const int&), by_pointer(void*), by_const_pointer(const void*);
    void by_base(Base&), by_const_base(const Base&), by_value(Part);
    #define BOTH(a) (by_const(a), a = 1)
    void S::use() {
      x = 1;  // x=w
      (x)++;  // x=rw
      global <<= x;  // global=rw x=r
      by_reference(x);  // x=?
      by_const(x);  // x=r
      by_pointer(&x);  // x=?
      by_const_pointer(&x);  // x=r
      int& alias = x;  // x=?
      const int& view = x;  // x=r
      int& kept = get({}).x;  // x=?
      int size = sizeof(x);  // x=r
      (size ? x : global) = 3;  // x=w global=w
      BOTH(x);  // x=rw
      [this] { x -= 4; }();  // x=rw
      *pointer = pointer[1];  // pointer=r
      part.one = 2;  // part=w one=w
      part.many[1] += 2;  // part=rw many=rw
      size = part.many[0];  // part=r many=r
      part.base = 1;  // part=w base=w
      by_base(part);  // part=?
      by_const_base(part);  // part=r
      by_value(part);  // part=r
      Base{.base = 1};  // base=w
      text = Text();  // text=w
      text += 1;  // text=rw
      text.clear();  // text=?
      text.size();  // text=r
      text.make();  // text=r
      for (int each : text) {}  // text=r
      for (int& each : text) {}  // text=?
      buffer[0] = 1;  // buffer=w
      by_pointer(buffer);  // buffer=?
      by_const_pointer(buffer);  // buffer=r
    }
    template <class T> void generic(T& any) {
      any.x = 1;  // x=w
      by_const(any.x);  // x=r
      by_reference(any.x);  // x=?
    }
    void instantiate(S& s) { generic(s); }
    """
C_SOURCE = """
    struct inner { int value; };
    struct { struct inner member; } outer;
    struct inner copy(struct inner from) {
      outer.member = from;  // outer=w member=w
      copy(outer.member);  // outer=r member=r
      return outer.member;  // outer=r member=r
    }
    """


@pytest.fixture(scope="module")
def accesses(tmp_path_factory):
    project = indexed_project(tmp_path_factory, f"    //- a.cc{SOURCE}//- b.c{C_SOURCE}")
    project.run("build", "--clangd", "none", "--strict")
    return project


@pytest.mark.parametrize("file", ["a.cc", "b.c"])
def test_each_use_is_classified(accesses, file):
    index, expected, found = cindex.open(accesses.root), {}, {}
    for number, line in enumerate((accesses.root / file).read_text().splitlines(), 1):
        for name, access in re.findall(r"(\w+)=([rw?]+)", line.partition("//")[2]):
            expected[name, number] = "??" if access == "?" else access
    for name in {name for name, _ in expected}:
        for letter, option in (("r", "reads"), ("w", "writes")):
            results = index.filtered(include=file).references(name, **{option: True})
            for line, mark in {(each.line, "?" if each.via else letter) for each in results}:
                found[name, line] = found.get((name, line), "") + mark
    assert found == expected


def test_a_possible_write_is_marked_on_the_command_line(accesses):
    assert accesses.run("refs", "--writes", "buffer").stdout.splitlines() == [
        "a.cc:49:3: buffer[0] = 1;  // buffer=w",
        "a.cc:50:14: by_pointer(buffer);  // buffer=? [possible]",
    ]


def test_a_function_is_never_written_and_a_local_may_always_be(accesses):
    index = cindex.open(accesses.root)
    assert index.references("by_const", writes=True) == []
    found = index.references(accesses.at("a.cc", "int ^size = sizeof"), writes=True)
    assert [each.via for each in found] == ["possible"] * 2
