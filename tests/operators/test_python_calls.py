"""Which bindings a Python function reaches, and how certain each is."""

import pytest
from chains import indexed_project

PROJECT = """
    //- bind.h
    namespace pybind11 {
    struct module_ {
      template <class F> module_ &def(const char *, F &&) { return *this; }
      module_ def_submodule(const char *);
    };
    template <class T> struct class_ {
      class_(module_, const char *);
      template <class F> class_ &def(const char *, F &&) { return *this; }
    };
    }
    #define PYBIND11_MODULE(name, m) static void pybind11_init_##name(pybind11::module_ &m)
    //- ext.cc
    #include "bind.h"
    int elsewhere();
    void bind_sub(pybind11::module_ &);
    int one() { return 1; }
    int two() { return 2; }
    struct Pet { virtual int speak() { return 0; } int call() { return 0; } };
    struct Dog : Pet { int speak() override { return 1; } };
    extern bool is_fast;
    PYBIND11_MODULE(ext, m) {
      m.def("one", &one).def("two", &two).def("elsewhere", &elsewhere);
      m.def("chosen", is_fast ? &one : &two);
      auto stored = [] { return 3; };
      m.def("stored", stored);
      auto sub = m.def_submodule("sub");
      bind_sub(sub);
      pybind11::class_<Pet>(m, "Pet").def("speak", &Pet::speak).def("__call__", &Pet::call);
    #ifdef WITH_GPU
      m.def("gpu", &two);
    #endif
    }
    //- other.cc
    #include "bind.h"
    int elsewhere() { return 0; }
    static int in_sub() { return 0; }
    void bind_sub(pybind11::module_ &m) { m.def("run", &in_sub); }
    //- a/module.cc
    #include "bind.h"
    static void run_a() {}
    PYBIND11_MODULE(_C, m) { m.def("run", &run_a); }
    //- b/module.cc
    #include "bind.h"
    static void run_b() {}
    PYBIND11_MODULE(_C, m) { m.def("run", &run_b); }
    //- a/__init__.py
    from . import _C
    def run(): _C.run()
    //- placeholder.cc
    #include "bind.h"
    static void forward() {}
    PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
    //- mocks/ext.py
    def one(): pass
    //- utils/helpers.py
    import ext
    def helper(): ext.two()
    //- app.py
    import ext, fused, torch, typing
    from scipy import ext as foreign
    from utils.helpers import helper

    first, second = ext.one, ext.two
    def set_up():
        global late
        late = ext.one

    class Base:
        def __init__(self): ext.elsewhere()
        def forward(self): self.step()
        def step(self): ext.one()
    class Left(Base): pass
    class Right(Base):
        def step(self): ext.two()
    class Both(Left, Right): pass

    def constructs(): Base()
    def unpacked(): second()
    def assigned_in_function(): late()
    def in_namespace_package(): helper()
    def deep(): deep1()
    def deep1(): ext.one(), deep2()
    def deep2(): deep3()
    def deep3(): deep4()
    def deep4(): ext.two()
    def annotated(pet: typing.Optional["ext.Pet"]): pet()
    def in_other_package(): foreign.two()
    def in_torch(): torch._C.run()
    def in_unnamed_module(): fused.forward()
    def on_gpu(): ext.gpu()
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = indexed_project(tmp_path_factory, PROJECT).build()
    return project.build("-DWITH_GPU", config=["--config", "gpu"])


@pytest.mark.parametrize(
    ("name", "kernels"),
    [
        ("ext.elsewhere", ["elsewhere"]),
        ("ext.sub.run", ["in_sub"]),
        ("ext.stored", ["(lambda)"]),
        ("ext.chosen", []),
        ("ext.Pet.speak", ["Pet::speak", "Dog::speak [virtual]"]),
        ("app.Base", ["one"]),
        ("app.Both", ["two"]),
        ("app.constructs", ["elsewhere"]),
        ("app.unpacked", ["two"]),
        ("app.assigned_in_function", ["one"]),
        ("app.in_namespace_package", ["two"]),
        ("app.deep", ["one", "two"]),
        ("app.annotated", ["Pet::call"]),
        ("app.in_other_package", ["two [name]"]),
        ("app.in_torch", []),
        ("app.in_unnamed_module", ["forward [name]"]),
        ("a.run", ["run_a [name]", "run_b [name]"]),
        ("run_b", ["run_b"]),
    ],
)
def test_the_kernels_of_a_name(project, name, kernels):
    assert [each.partition(" kernel ")[2] for each in project.steps(name, "kernel")] == kernels


def test_a_function_that_is_chosen_at_run_time_is_not_guessed(project):
    assert "cannot tell which function" in project.chain("ext.chosen").notes[0]


def test_the_way_back_crosses_redeclarations_overrides_and_constructors(project):
    definition = project.at("other.cc", "^elsewhere")
    assert project.ask("callers", definition) == ["app.py: app.Base.__init__ [binding]"]
    assert project.steps("Dog::speak", "binding") == ["ext.cc: binding ext.Pet.speak"]
    assert project.ask("callers", "app.Base.__init__") == ["app.py: app.constructs"]


def test_a_bound_class_has_a_definition(project):
    assert project.ask("definitions", "ext.Pet") == ["ext.cc: ext.Pet"]


def test_a_configuration_has_only_the_bindings_that_it_compiles(project):
    assert project.kernels("app.on_gpu", configuration="gpu") == ["two"]
    assert project.kernels("app.on_gpu", configuration="default") == []
