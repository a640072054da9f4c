"""The shipped rules for PyTorch, on a small project that has PyTorch's names and layout."""

import pytest
from chains import indexed_project

PROJECT = """
    //- library.h
    namespace c10 { enum class DispatchKey { CatchAll, CPU, Autograd, CompositeImplicitAutograd }; }
    namespace torch {
    struct Library {
      Library &def(const char *schema);
      template <class Function> Library &impl(const char *name, Function &&function);
    };
    namespace detail {
    struct TorchLibraryInit {
      TorchLibraryInit(int, void (*)(Library &), const char *, c10::DispatchKey);
    };
    }}
    #define TORCH_LIBRARY_IMPL(space, key, m)                                       \\
      static void init_##space##key(torch::Library &);                              \\
      static const torch::detail::TorchLibraryInit object_##space##key(             \\
          0, &init_##space##key, #space, c10::DispatchKey::key);                    \\
      void init_##space##key(torch::Library &m)
    namespace at {
    namespace _ops { struct relu { static void call(); }; }
    inline void relu() { _ops::relu::call(); }
    namespace meta { struct structured_add_Tensor { void meta(); }; }
    namespace native {
    using Kernel = void (*)();
    template <class F, class T> struct DispatchStub { static F DEFAULT; void operator()(); };
    struct add_stub_DECLARE_DISPATCH_type : DispatchStub<Kernel, add_stub_DECLARE_DISPATCH_type> {};
    extern add_stub_DECLARE_DISPATCH_type add_stub;
    struct structured_add_out : meta::structured_add_Tensor { void impl(); };
    struct structured_generated { void impl(); };
    void relu(), relu_gpu(), activate(int), activate(char);
    }}
    //- native.cc
    #include "library.h"
    void at::meta::structured_add_Tensor::meta() {}
    namespace at::native {
    static void launch() { add_stub(); }
    void structured_add_out::impl() { launch(); }
    void relu() {}
    void activate(int) { at::relu(); }
    void activate(char) {}
    static void add_kernel() {}
    template <> Kernel DispatchStub<Kernel, add_stub_DECLARE_DISPATCH_type>::DEFAULT = &add_kernel;
    }
    //- generated.cc
    namespace at::native {
    struct structured_generated { void impl(); };
    void structured_generated::impl() {}
    }
    //- add.cu
    REGISTER_DISPATCH(add_stub, &add_kernel_cuda);
    //- register.cc
    #include "library.h"
    namespace at { namespace {
    void wrapper_CPU_add_Tensor() { native::structured_add_out op; op.meta(); op.impl(); }
    void wrapper_CPU_generated() { native::structured_generated().impl(); }
    void wrapper_CPU__relu() { native::relu(); }
    void wrapper_Composite_int_activate() { native::activate(1); }
    void wrapper_Composite_char_activate() { native::activate('a'); }
    template <c10::DispatchKey> void autograd_relu() {}
    TORCH_LIBRARY_IMPL(aten, CPU, m) {
      m.impl("add.Tensor", wrapper_CPU_add_Tensor).impl("relu", &wrapper_CPU__relu);
      m.impl("generated", wrapper_CPU_generated);
    }
    TORCH_LIBRARY_IMPL(aten, CompositeImplicitAutograd, m) {
      m.impl("activate.int", wrapper_Composite_int_activate);
      m.impl("activate.char", wrapper_Composite_char_activate);
    }
    TORCH_LIBRARY_IMPL(aten, Autograd, m) { m.impl("relu", autograd_relu<c10::DispatchKey::CPU>); }
    }}
    //- custom.cc
    #include "library.h"
    static void my_relu() {}
    TORCH_LIBRARY_IMPL(mine, CatchAll, m) { m.def("relu(Tensor self) -> Tensor"); }
    static void register_kernels(torch::Library &library) { library.impl("mine::relu", my_relu); }
    TORCH_LIBRARY_IMPL(mine, CPU, m) { register_kernels(m); }
    //- aten/src/ATen/native/native_functions.yaml
    - func: add.Tensor(Tensor self, Tensor other) -> Tensor
      structured_delegate: add.out
      variants: function, method
    - func: add.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
      structured: True
      dispatch:
        CPU, CUDA: add_out
    - func: relu(Tensor self) -> Tensor
      dispatch:
        CPU: relu
        CUDA: relu_gpu
    - func: activate.int(int mode) -> Tensor
      python_module: nn
    - func: activate.char(str mode) -> Tensor
      python_module: nn
    - func: in_python() -> Tensor
      dispatch: {}
    //- tools/autograd/derivatives.yaml
    - name: relu(Tensor self) -> Tensor
      self: threshold_backward(grad, result, 0)
    //- torch/__init__.py
    from torch._C import *
    from torch._tensor import Tensor
    //- torch/_tensor.py
    import torch
    class Tensor(torch._C.TensorBase):
        pass
    //- torch/nn/functional.py
    import torch
    from torch import Tensor
    from torch._C import _add_docstr

    activate = _add_docstr(torch._C._nn.activate, "doc")

    def relu(input):
        return torch.relu(input)

    def plus(left: Tensor, right):
        return left.add(right)
    //- model.py
    import torch
    import torch.nn.functional as F

    class Mine(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return torch.ops.mine.relu.default(x)

    class Block(torch.nn.Module):
        def forward(self, x):
            return Mine.apply(x)

    class Model(torch.nn.Module):
        def __init__(self):
            self.block = Block()

        def forward(self, x):
            return self.block(x).add(F.activate(1))
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return indexed_project(tmp_path_factory, PROJECT).build()


def test_the_chain_goes_through_the_generated_wrapper_and_names_the_missing_backend(project):
    assert project.steps("torch.nn.functional.relu") == [
        "torch/nn/functional.py: python torch.nn.functional.relu",
        "aten/src/ATen/native/native_functions.yaml: schema aten::relu",
        "tools/autograd/derivatives.yaml: backward aten::relu",
        "register.cc: registration CPU aten::relu",
        "native.cc: kernel CPU at::native::relu",
        "aten/src/ATen/native/native_functions.yaml: registration CUDA at::native::relu_gpu [text]",
    ]


def test_a_structured_kernel_continues_through_its_dispatch_stub(project):
    assert project.steps("aten::add.Tensor", "infer", "kernel") == [
        "native.cc: infer at::meta::structured_add_Tensor::meta",
        "native.cc: kernel CPU at::native::structured_add_out::impl",
        "native.cc: kernel CPU at::native::add_kernel",
        "native.cc: kernel CUDA at::native::structured_add_out::impl",
    ]
    assert "add.cu: registration CUDA add_stub [text]" in project.steps("Tensor.add")


def test_a_kernel_is_found_in_a_source_that_repeats_its_class(project):
    assert project.steps("aten::generated", "kernel") == [
        "generated.cc: kernel CPU at::native::structured_generated::impl"
    ]
    back = project.steps(project.at("generated.cc", "::^impl"), "registration")
    assert back == ["register.cc: registration CPU aten::generated"]


def test_the_kernel_behind_a_dispatch_stub_leads_back_to_python(project):
    assert project.ask("callers", "add_kernel") == [
        "torch/nn/functional.py: torch.nn.functional.plus [binding]"
    ]


def test_a_composite_has_its_own_overload_and_lists_the_operators_that_it_calls(project):
    steps = project.chain("aten::activate.int").steps
    assert [project.text_at(each) for each in steps if each.role == "kernel"] == [
        "activate(int) { at::relu(); }"
    ]
    assert [each.name for each in steps if each.via == "call"] == ["aten::relu"]
    back = project.steps(project.at("native.cc", "^activate(char)"), "schema")
    assert back == ["aten/src/ATen/native/native_functions.yaml: schema aten::activate.char"]


def test_an_operator_with_an_empty_dispatch_table_is_no_composite(project):
    assert project.steps("in_python", "registration") == []
    assert "no kernel is registered" in project.chain("in_python").notes[0]


def test_a_python_name_has_every_overload(project):
    assert project.kernels("torch.nn.functional.activate") == ["at::native::activate"] * 2


def test_operators_of_one_name_in_two_namespaces_stay_apart(project):
    assert project.kernels("aten::relu") == ["at::native::relu"]
    assert project.kernels("torch.ops.mine.relu") == project.kernels("mine::relu") == ["my_relu"]
    assert sorted(project.kernels("relu")) == ["at::native::relu", "my_relu"]


def test_the_kernels_of_autograd_are_shown_only_on_request(project):
    assert project.kernels("aten::relu", backend="Autograd") == ["at::autograd_relu"]


def test_a_layer_leads_through_forward_and_apply(project):
    assert project.kernels("model.Block") == ["my_relu"]
    assert project.kernels(project.at("model.py", "self.^block(x)")) == ["my_relu"]


def test_a_method_of_an_unknown_value_is_taken_for_a_tensors_and_is_marked(project):
    steps = project.chain(project.at("model.py", ".^add(F")).steps
    assert "aten::add.Tensor" in {each.name for each in steps}
    assert {each.via for each in steps} == {"name", "text"}
