"""The shipped rules for Paddle, on a small project that has Paddle's names and layout."""

import pytest
from chains import indexed_project

import cindex
from cindex.api import NothingFound

PROJECT = """
    //- registry.h
    namespace phi {
    struct CPUContext; struct GPUContext; struct KPSContext;
    template <class T> struct CppTypeToDataType { static int Type(); };
    template <class F, F function> struct KernelImpl { static void Compute(); };
    template <class Kernel> struct StructKernelImpl { static void Compute(); };
    struct KernelRegistrar {
      KernelRegistrar(int, const char *, const char *, int, int, void (*)(), void *);
    };
    template <class T, class Context> void AddKernel(T);
    void ElementwiseInferMeta();
    }
    #define AS_FUNCTION(...) phi::KernelImpl<decltype(&__VA_ARGS__), &__VA_ARGS__>::Compute
    #define AS_STRUCT(...) phi::StructKernelImpl<__VA_ARGS__>::Compute
    #define REGISTER_ONE(name, backend, kernel, type, unfold)                            \\
      static const phi::KernelRegistrar name##backend##type(                             \\
          0, #name, #backend, 0, phi::CppTypeToDataType<type>::Type(),                   \\
          unfold(kernel<type, phi::backend##Context>), nullptr);
    #define PD_REGISTER_KERNEL(name, backend, layout, kernel)                            \\
      REGISTER_ONE(name, backend, kernel, float, AS_FUNCTION)                            \\
      REGISTER_ONE(name, backend, kernel, int, AS_FUNCTION)
    //- cpu.cc
    #include "registry.h"
    namespace phi {
    template <class T, class Context> void AddKernel(T) {}
    template <class T, class Context> void AddGradKernel(T) {}
    template <class T, class Context> void AddNKernel(T) {}
    template <class T, class Context> void FullKernel(T) {}
    template <class T, class Context> struct OldKernel { void Compute() {} };
    namespace sparse { template <class T, class Context> void AddCooKernel(T) {} }
    void ElementwiseInferMeta() {}
    }
    PD_REGISTER_KERNEL(add, CPU, ALL_LAYOUT, phi::AddKernel)
    PD_REGISTER_KERNEL(add_n, CPU, ALL_LAYOUT, phi::AddNKernel)
    PD_REGISTER_KERNEL(add_coo, CPU, ALL_LAYOUT, phi::sparse::AddCooKernel)
    #define THROUGH_MACRO(name, kernel) PD_REGISTER_KERNEL(name, CPU, ALL_LAYOUT, phi::kernel)
    THROUGH_MACRO(add_grad, AddGradKernel)
    THROUGH_MACRO(full, FullKernel)
    template struct phi::OldKernel<float, phi::CPUContext>;
    REGISTER_ONE(old, CPU, phi::OldKernel, float, AS_STRUCT)
    #ifdef WITH_CUDA
    PD_REGISTER_KERNEL(full, GPU, ALL_LAYOUT, phi::FullKernel)
    #endif
    // PD_REGISTER_KERNEL(full, XPU, ALL_LAYOUT, phi::FullKernel)
    //- kps.cc
    #include "registry.h"
    namespace phi { template <class T, class Context> void AddKernel(T) {} }
    PD_REGISTER_KERNEL(add, KPS, ALL_LAYOUT, phi::AddKernel)
    //- api.cc
    namespace paddle::experimental { void add_n() {} }
    void user() { paddle::experimental::add_n(); }
    //- pybind.cc
    struct PyMethodDef { const char *ml_name; void (*ml_meth)(); };
    namespace paddle::pybind {
    static void eager_api_add() {}
    static void tensor_numpy() {}
    static PyMethodDef EagerFinalStateMethods[] = {{"add", eager_api_add}};
    PyMethodDef variable_methods[] = {{"numpy", tensor_numpy}};
    }
    //- paddle/phi/api/yaml/ops.yaml
    - op : add
      args : (Tensor x, Tensor y)
      infer_meta :
        func : ElementwiseInferMeta
      kernel :
        func : add
      inplace : (x -> out)
      backward : add_grad

    - op : add_n
      kernel : {func : add_n}
    - op : full
      kernel : {func : full}
    - op : zeros
      invoke : full(shape, 0)
    - op : old
      kernel : {func : old}
    - op : unregistered
      kernel : {func : unregistered}
    //- paddle/phi/api/yaml/backward.yaml
    - backward_op : add_grad
      kernel : {func : add_grad}
    //- paddle/phi/api/yaml/sparse_ops.yaml
    - op : add
      kernel :
        func : add_coo{sparse_coo, sparse_coo -> sparse_coo}
               add_csr{sparse_csr -> sparse_csr}
    //- paddle/phi/api/yaml/op_compat.yaml
    - op : add_n (sum)
    //- python/__init__.py
    # Only a licence.
    //- python/paddle/__init__.py
    from .base import core
    from .tensor import add, add_one, sparse_add, total
    Tensor = core.eager.Tensor
    //- python/paddle/base/core.py
    from .libpaddle import *
    //- python/paddle/_C_ops.py
    from paddle.base import core
    for name in dir(core.eager.ops):
        globals()[name] = getattr(core.eager.ops, name)
    //- python/paddle/tensor/__init__.py
    from .math import *
    //- python/paddle/tensor/math.py
    from paddle import _C_ops, _legacy_C_ops

    def add(x, y):
        return _C_ops.add(x, y)

    def add_(x, y):
        return _C_ops.add_(x, y)

    def add_one(x):
        return _C_ops.add(x, _ones(x))

    def _ones(x):
        return _C_ops.full(x.shape, 1)

    def sparse_add(x, y):
        return _C_ops.sparse_add(x, y)

    def total(values):
        return _legacy_C_ops.sum(values)
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return indexed_project(tmp_path_factory, PROJECT).build(
        sources=["api.cc", "cpu.cc", "pybind.cc"]
    )


def test_the_whole_chain_of_a_python_function(project):
    assert project.steps("paddle.add") == [
        "python/paddle/tensor/math.py: python paddle.tensor.math.add",
        "pybind.cc: binding paddle::pybind::eager_api_add",
        "paddle/phi/api/yaml/ops.yaml: schema add",
        "cpu.cc: infer phi::ElementwiseInferMeta",
        "paddle/phi/api/yaml/backward.yaml: backward add_grad",
        "cpu.cc: registration CPU add (float, int)",
        "cpu.cc: kernel CPU phi::AddKernel",
        "kps.cc: registration KPS add [text]",
    ]
    assert "cindex build --config NAME" in project.chain("paddle.add").notes[0]


@pytest.mark.parametrize(
    ("name", "kernels"),
    [
        ("add", ["phi::AddKernel"]),
        ("Tensor.add_", ["phi::AddKernel"]),
        ("paddle.Tensor.numpy", ["paddle::pybind::tensor_numpy"]),
        ("paddle.add_one", ["phi::AddKernel", "phi::FullKernel"]),
        ("paddle.sparse_add", ["phi::sparse::AddCooKernel"]),
        ("paddle.total", ["phi::AddNKernel"]),
        ("add_grad", ["phi::AddGradKernel"]),
        ("zeros", ["phi::FullKernel"]),
        ("old", ["phi::OldKernel::Compute"]),
        ("add_coo", ["phi::sparse::AddCooKernel"]),
    ],
)
def test_a_name_leads_to_its_own_kernels(project, name, kernels):
    assert project.kernels(name) == kernels


def test_a_kernel_gives_the_way_back(project):
    assert project.steps("phi::AddKernel", "python", "schema") == [
        "python/paddle/tensor/math.py: python paddle.tensor.math.add",
        "python/paddle/tensor/math.py: python paddle.tensor.math.add_",
        "python/paddle/tensor/math.py: python paddle.tensor.math.add_one",
        "paddle/phi/api/yaml/ops.yaml: schema add",
    ]
    assert len(project.ask("callers", "phi::AddKernel")) == 3
    assert [each.name for each in project.chain("FullKernel").steps if each.role == "schema"] == [
        "full",
        "zeros",
    ]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("paddle/phi/api/yaml/ops.yaml", "^args : (Tensor x"),
        ("paddle/phi/api/yaml/ops.yaml", "backward : ^add_grad"),
        ("cpu.cc", "^PD_REGISTER_KERNEL(add, CPU"),
        ("cpu.cc", "void Add^Kernel"),
        ("cpu.cc", "void ^ElementwiseInferMeta"),
        ("kps.cc", "PD_REGISTER_KERNEL(^add"),
        ("pybind.cc", "void ^eager_api_add"),
        ("python/paddle/tensor/math.py", "_C_ops.ad^d(x, y)"),
        ("python/paddle/tensor/math.py", "def ^add(x"),
    ],
)
def test_a_position_in_any_language_gives_the_chain(project, file, text):
    assert project.kernels(project.at(file, text)) == ["phi::AddKernel"]


def test_a_skipped_branch_is_found_in_the_text_but_a_comment_is_not(project):
    assert project.steps("full", "registration") == [
        "cpu.cc: registration CPU full (float, int)",
        "cpu.cc: registration GPU full [text]",
    ]


def test_a_backend_narrows_the_chain_whichever_way_it_is_spelled(project):
    assert project.steps("add", "registration", backend="gpu") == [
        "kps.cc: registration KPS add [text]"
    ]
    assert project.chain("add", backend="XPU").notes == [
        "Nothing is registered for XPU. The backends are CPU, KPS."
    ]


def test_a_path_goes_through_an_operator(project):
    index = cindex.open(project.root)
    from_python = [(each.name, each.via) for each in index.path("paddle.add_one", "FullKernel")]
    assert from_python[1:] == [("paddle.tensor.math._ones", None), ("phi::FullKernel", "binding")]
    from_cxx = [each.name for each in index.path("user", "AddNKernel")]
    assert from_cxx == ["user", "paddle::experimental::add_n", "phi::AddNKernel"]


def test_a_schema_affects_the_python_code_that_calls_its_operators(project):
    found = cindex.open(project.root).impact("paddle/phi/api/yaml/sparse_ops.yaml").symbols
    assert [each.name for each in found] == ["paddle.tensor.math.sparse_add"]


def test_a_backward_kernel_affects_the_callers_of_the_forward_operator(project):
    index = cindex.open(project.root)
    assert "paddle.tensor.math.add" in {each.name for each in index.impact("AddGradKernel").symbols}
    assert any("No Python code calls old." in each for each in index.impact("OldKernel").notes)


def test_a_missing_registration_and_a_misspelled_name_are_explained(project):
    assert "breaks at the registration" in project.chain("unregistered").notes[0]
    with pytest.raises(NothingFound, match="Did you mean zeros"):
        project.chain("zeroes")


def test_each_configuration_has_its_own_definition_of_a_kernel(tmp_path_factory):
    project = indexed_project(tmp_path_factory, PROJECT).build(sources=["cpu.cc"])
    project.build(sources=["kps.cc"], config=["--config", "gpu"])
    kernels = [each for each in project.chain("add").steps if each.role == "kernel"]
    assert [(each.backend, each.file[-6:], each.configs) for each in kernels] == [
        ("CPU", "cpu.cc", ("default",)),
        ("KPS", "kps.cc", ("gpu",)),
    ]
    assert not project.chain("add").notes
    assert project.steps("add", "kernel", configuration="gpu") == [
        "kps.cc: kernel KPS phi::AddKernel"
    ]
