"""C++20 modules, which the indexer parses by including each interface."""

MODULES = """
    //- Makefile
    all:
    \tg++ -std=c++20 -fmodules-ts -Iprivate -x c++ -c geometry.cppm
    \tg++ -std=c++20 -fmodules-ts -c shapes.cc area.cc main.cc
    //- private/units.h
    #pragma once
    using Length = int;
    //- geometry.cppm
    module;
    #include <units.h>
    export module geo.metry;
    export import :shapes;
    export { Length area(Box box); }
    // export import commented;
    export namespace geo { inline const char *text = "export"; }
    //- shapes.cc
    export module geo.metry : shapes;
    export struct Box { int side; };
    //- area.cc
    module geo.metry;
    Length area(Box box) { return box.side * box.side; }
    //- main.cc
    import geo.metry;
    import <cstddef>;
    int module;
    int main() { return area(Box{2}) + geo::text[std::size_t()]; }
"""


def test_references_cross_imports(project):
    project.write(MODULES).run("build")
    assert project.json("check") == []
    assert project.places("callers", "area") == ["main.cc:4"]
    assert project.places("def", "area") == ["area.cc:2"]
    assert [(each["line"], each["column"]) for each in project.json("def", "Box")] == [(2, 15)]
    assert "Parsed 0 units" in project.run("build").stderr

    project.write("//- shapes.cc\nexport module geo.metry:shapes;\nexport struct Box {};\n")
    project.run("build")
    assert "no member named 'side'" in project.run("check", status=1).stdout
    project.write("//- area.cc\nimport absent;\n").run("build")
    assert "module 'absent' not found" in project.run("check", status=1).stdout
