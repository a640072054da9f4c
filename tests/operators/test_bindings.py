"""Chains through the real pybind11, nanobind and Python.h."""

import sysconfig

import nanobind
import pybind11
import pytest
from chains import indexed_project

import cindex
from cindex.api import NothingFound

PROJECT = """
    //- math.h
    int twice(int);
    int twice(int, int);
    struct Counter { Counter(); int increase(); static int zero(); };
    //- math.cc
    #include "math.h"
    int twice(int value) { return 2 * value; }
    int twice(int left, int right) { return 2 * (left + right); }
    int Counter::increase() { return 1; }
    int Counter::zero() { return 0; }
    //- module.cc
    #include <pybind11/pybind11.h>
    #include "./math.h"
    namespace py = pybind11;
    void bind_elsewhere(py::module_ *module);
    int only_declared();
    template <class T> T half(T value) { return value / 2; }
    template <class T> void bind_half(py::module &m) { m.def("half", &half<T>); }
    constexpr const char *kName = "named";
    #define BIND(name) m.def(#name, &name)
    static int by_macro() { return 1; }
    PYBIND11_MODULE(_native, m) {
      m.def("twice", py::overload_cast<int>(&twice), "doc", py::arg("value"));
      m.def("plus_one", [](int value) {
        return twice(value, 0) + 1;
      });
      m.def(kName, &by_macro).def("declared", &only_declared);
      m.def((std::string("computed_") + __func__).c_str(), &by_macro);
      BIND(by_macro);
      bind_half<int>(m);
      auto inner = m.def_submodule("inner");
      bind_elsewhere(&inner);
      py::class_<Counter>(m, "Counter")
          .def(py::init<>())
          .def("increase", &Counter::increase)
          .def_static("zero", &Counter::zero);
    }
    static int far() { return 3; }
    void bind_elsewhere(py::module_ *module) { module->def("far", far); }
    static int stray() { return 4; }
    void never_called(py::module_ &module) { module.def("stray", stray); }
    //- nano.cc
    #include <nanobind/nanobind.h>
    struct Dog { int bark() { return 1; } };
    static int thrice(int value) { return 3 * value; }
    NB_MODULE(nano, m) {
      m.def("thrice", &thrice);
      nanobind::class_<Dog>(m, "Dog").def(nanobind::init<>()).def("bark", &Dog::bark);
    }
    //- table.cc
    #include <Python.h>
    static PyObject *positional(PyObject *, PyObject *) { return nullptr; }
    static PyObject *designated(PyObject *, PyObject *) { return nullptr; }
    static PyObject *size(PyObject *, PyObject *) { return nullptr; }
    template <class T> PyObject *typed(PyObject *, PyObject *) { return nullptr; }
    static PyMethodDef functions[] = {
        {"typed", &typed<long>, METH_O},
        {"twice", (PyCFunction)(void (*)())positional, METH_VARARGS, "doc"},
        {.ml_name = "other", .ml_meth = designated},
        {nullptr}};
    static PyMethodDef methods[] = {{"size", size, METH_NOARGS}, {nullptr}};
    static PyTypeObject type = {.tp_name = "plain.Box", .tp_methods = methods};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "plain", nullptr, -1, functions};
    //- python/lib/__init__.py
    from ._native import Counter, twice as doubled
    from .api import *
    //- python/lib/api.py
    import nano, numpy, plain
    from . import _native

    def quadruple(value):
        return _native.twice(_native.twice(value))

    def both(value):
        return nano.thrice(quadruple(value))

    def count():
        counter = _native.Counter()
        return counter.increase()

    def bark(dog):
        return dog.bark()

    def others():
        plain.twice(1), _native.plus_one(1), _native.stray(), numpy.stray()

    def pure():
        return sorted([])
    //- script.py
    import lib
    print("é", lib.doubled(1))
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    directories = pybind11.get_include(), nanobind.include_dir(), sysconfig.get_path("include")
    project = indexed_project(tmp_path_factory, PROJECT.replace("math.h", "numbers.h"))
    return project.build(*(f"-isystem{each}" for each in directories))


def test_a_python_function_leads_to_the_definition_of_the_bound_overload(project):
    python, binding, kernel = project.chain("lib.quadruple").steps
    assert (python.role, project.text_at(python)) == ("python", "quadruple(value):")
    assert (binding.role, binding.name) == ("binding", "_native.twice")
    assert project.text_at(binding).startswith('def("twice"')
    assert (kernel.role, kernel.backend) == ("kernel", None)
    assert project.text_at(kernel).startswith("twice(int value) {")


@pytest.mark.parametrize(
    ("name", "kernel"),
    [
        ("lib.doubled", "twice"),
        ("_native.named", "by_macro"),
        ("_native.by_macro", "by_macro"),
        ("_native.half", "half"),
        ("lib._native.inner.far", "far"),
        ("lib.Counter.increase", "Counter::increase"),
        ("Counter.zero", "Counter::zero"),
        ("lib.count", "Counter::increase"),
        ("nano.thrice", "thrice"),
        ("nano.Dog.bark", "Dog::bark"),
        ("plain.twice", "positional"),
        ("plain.typed", "typed"),
        ("plain.other", "designated"),
        ("plain.Box.size", "size"),
    ],
)
def test_each_way_to_bind_a_function_leads_to_it_for_certain(project, name, kernel):
    steps = project.chain(name).steps
    assert [(each.name, each.via) for each in steps if each.role == "kernel"] == [(kernel, None)]


@pytest.mark.parametrize("name", ["_native.far", "plain.size", "computed_", "_native.computed_"])
def test_a_name_that_nothing_binds_has_no_chain(project, name):
    with pytest.raises(NothingFound, match="No operator, kernel or Python name"):
        project.chain(name)


def test_a_lambda_is_the_kernel_and_its_callees_are_marked(project):
    _, lambda_, callee = project.chain("_native.plus_one").steps
    assert (lambda_.kind, project.text_at(lambda_)) == ("lambda", "[](int value) {")
    assert callee.via == "call" and project.text_at(callee).startswith("twice(int left")
    inside = project.at("module.cc", "^return twice(value, 0)")
    assert project.steps(inside, "python") == ["python/lib/api.py: python lib.api.others"]


def test_every_binding_that_a_function_reaches_is_listed(project):
    assert sorted(project.kernels("lib.both")) == ["thrice", "twice"]


def test_a_binding_of_an_unknown_module_matches_by_name_and_is_marked(project):
    assert "module.cc: kernel stray [name]" in project.steps("lib.others")
    callers = project.ask("callers", "stray")
    assert callers == ["python/lib/api.py: lib.api.others [name]"]  # Not numpy's function.


def test_a_method_of_an_unknown_value_matches_by_name_and_is_marked(project):
    position = project.at("python/lib/api.py", "dog.b^ark")
    assert project.steps(position, "kernel") == ["nano.cc: kernel Dog::bark [name]"]


def test_a_broken_chain_says_at_which_step(project):
    assert project.chain("_native.declared").notes == [
        "The chain breaks at the kernel: no indexed file defines only_declared."
    ]
    assert "breaks in Python: no call in lib.api.pure" in project.chain("lib.pure").notes[0]


def test_the_callers_of_one_overload_continue_into_python(project):
    one_parameter = project.at("math.cc", "^twice(int value)")
    assert project.ask("callers", one_parameter) == [
        *["python/lib/api.py: lib.api.quadruple [binding]"] * 2,
        "script.py: script [binding]",
    ]


def test_the_command_prints_one_location_a_line_and_json(project):
    position = project.at("script.py", "lib.dou^bled")
    lines = project.run("op", position).stdout.splitlines()
    assert lines == ["module.cc:12:5: binding _native.twice", "math.cc:2:5: kernel twice"]
    kernel = project.json("op", position)[-1]
    assert kernel["file"] == str(project.root / "math.cc")
    assert (kernel["role"], kernel["backend"], kernel["configs"]) == ("kernel", None, ["default"])
    assert project.json("def", kernel["id"])[0]["line"] == kernel["line"]
    failed = project.run("op", "nothing", "--json", status=1)
    assert failed.stdout == "[]\n" and "No operator" in failed.stderr


def test_a_member_without_a_link_affects_the_users_of_its_bound_class(project):
    affected = {each.name for each in cindex.open(project.root).impact("Counter::Counter").symbols}
    assert "lib.api.count" in affected and "lib.api.pure" not in affected
