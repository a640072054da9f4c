"""The shipped rules for `REGISTER_OP` and `PD_BUILD_OP`, with builders that have the same names.

tests/frameworks/test_operators.py has the same chains through the real headers.
"""

import pytest
from chains import indexed_project

PROJECT = """
    //- tensorflow.cc
    namespace tensorflow {
    extern const char *const DEVICE_CPU;
    struct OpKernel { virtual void Compute() = 0; };
    struct KernelDefBuilder {
      KernelDefBuilder &Device(const char *);
      template <class T> KernelDefBuilder &TypeConstraint(const char *);
    };
    namespace register_kernel { struct Name : KernelDefBuilder { Name(const char *); }; }
    namespace kernel_factory {
    struct OpKernelRegistrar { OpKernelRegistrar(KernelDefBuilder &, int, OpKernel *(*)()); };
    }
    namespace register_op { struct OpDefBuilderWrapper { OpDefBuilderWrapper(const char *); }; }
    #define REGISTER(id, builder, ...) \\
      static kernel_factory::OpKernelRegistrar id( \\
          register_kernel::builder, 0, []() -> OpKernel * { return new __VA_ARGS__; });
    template <class T> struct Unary : OpKernel { void Compute() override {} };
    template <class T> struct Zero : Unary<T> {};
    template <> struct Zero<int> : OpKernel { void Compute() override {} };
    static auto op = register_op::OpDefBuilderWrapper("Addons>ZeroOut");
    REGISTER(a, Name("Addons>ZeroOut").Device(DEVICE_CPU).TypeConstraint<float>("T"), Zero<float>)
    REGISTER(b, Name("Addons>ZeroOut").Device("GPU"), Zero<int>)
    }
    //- paddle.cc
    namespace paddle {
    struct OpMetaInfoBuilder {
      OpMetaInfoBuilder(const char *, unsigned long);
      OpMetaInfoBuilder &SetKernelFn(void (*)());
      OpMetaInfoBuilder &SetInferShapeFn(void (*)());
    };
    }
    void Twice() {}
    void TwiceGrad() {}
    void Shape() {}
    auto op = paddle::OpMetaInfoBuilder("twice", 0).SetKernelFn(Twice).SetInferShapeFn(Shape);
    auto gradient = paddle::OpMetaInfoBuilder("twice", 1).SetKernelFn(TwiceGrad);
    //- app.py
    import tensorflow as tf
    from custom_ops import twice
    library = tf.load_op_library("zero.so")
    def zero(x): return library.addons_zero_out(x)
    def double(x): return twice(x)
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return indexed_project(tmp_path_factory, PROJECT).build()


def test_a_tensorflow_kernel_is_the_compute_method_that_its_class_has(project):
    assert project.steps("app.zero", "registration", "kernel") == [
        "tensorflow.cc: registration CPU Addons>ZeroOut (float) [name]",
        "tensorflow.cc: kernel CPU tensorflow::Unary::Compute [name]",
        "tensorflow.cc: registration GPU Addons>ZeroOut [name]",
        "tensorflow.cc: kernel GPU tensorflow::Zero::Compute [name]",
    ]


def test_a_paddle_operator_has_its_shape_function_and_its_gradient(project):
    assert [each.partition(": ")[2] for each in project.steps("twice")] == [
        "python app.double [name]",
        "schema twice",
        "infer Shape",
        "backward twice_grad",
        "registration twice",
        "kernel Twice",
    ]
    assert project.kernels("twice_grad") == ["TwiceGrad"]
