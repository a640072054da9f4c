"""A custom operator parses without errors against the installed wheel of each framework."""

import pytest
from support import need

TORCH = """
    //- op.cpp
    #include <torch/extension.h>
    at::Tensor twice(const at::Tensor &input) {
      TORCH_CHECK(input.is_contiguous(), "not contiguous");
      return input + input;
    }
    PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("twice", &twice); }
    TORCH_LIBRARY(mine, m) { m.def("twice(Tensor input) -> Tensor"); }
    TORCH_LIBRARY_IMPL(mine, CPU, m) { m.impl("twice", TORCH_FN(twice)); }
"""
TENSORFLOW = """
    //- op.cc
    #include "tensorflow/core/framework/op.h"
    #include "tensorflow/core/framework/op_kernel.h"
    REGISTER_OP("Same").Input("input: float").Output("output: float");
    struct SameOp : tensorflow::OpKernel {
      using OpKernel::OpKernel;
      void Compute(tensorflow::OpKernelContext *context) override {
        context->set_output(0, context->input(0));
      }
    };
    REGISTER_KERNEL_BUILDER(Name("Same").Device(tensorflow::DEVICE_CPU), SameOp);
"""
PADDLE = """
    //- op.cc
    #include "paddle/extension.h"
    std::vector<paddle::Tensor> Twice(const paddle::Tensor &input) { return {input + input}; }
    PD_BUILD_OP(twice).Inputs({"X"}).Outputs({"Out"}).SetKernelFn(PD_KERNEL(Twice));
"""


@pytest.mark.parametrize(
    ("framework", "sources", "name", "operator", "kernel"),
    [
        ("torch", TORCH, "at::Tensor", "torch.ops.mine.twice", ("twice", "CPU")),
        ("tensorflow", TENSORFLOW, "tensorflow::OpKernel", "Same", ("SameOp::Compute", "CPU")),
        ("paddle", PADDLE, "paddle::Tensor", "twice", ("Twice", None)),
    ],
    ids=["torch", "tensorflow", "paddle"],
)
def test_a_custom_operator_parses_and_leads_to_its_kernel(
    project, python_with, framework, sources, name, operator, kernel
):
    project.write(sources).run("build", "--python", python_with(framework), "--unit-timeout", 3600)
    project.run("check")
    assert project.json("status")["clean"] == 1
    assert f"/{framework}/include/" in project.json("def", name)[0]["file"]
    last = project.json("op", operator)[-1]
    assert (last["name"], last["backend"]) == kernel


def test_a_cmake_project_finds_torch_in_its_wheel(project, python_with):
    project.write("""
        //- CMakeLists.txt
        cmake_minimum_required(VERSION 3.20)
        project(op CXX)
        find_package(Torch REQUIRED)
        add_library(op SHARED op.cpp)
        target_link_libraries(op ${TORCH_LIBRARIES})
        //- op.cpp
        #include <c10/core/Device.h>
        c10::Device device("cpu");
    """)
    project.run("build", "--python", python_with("torch"), "--strict")
    assert project.json("def", "c10::Device")


def test_a_cuda_extension_gets_the_flags_of_its_setup_py(project, python_with):
    need("nvcc")
    project.write("""
        //- setup.py
        from setuptools import setup
        from torch.utils.cpp_extension import BuildExtension, CUDAExtension
        extension = CUDAExtension("op", ["k.cu"], extra_compile_args={"nvcc": ["-DTHREADS=32"]})
        setup(name="op", ext_modules=[extension], cmdclass={"build_ext": BuildExtension})
        //- k.cu
        #include <c10/cuda/CUDAStream.h>
        __global__ void kernel() {}
        void launch() { kernel<<<1, THREADS, 0, c10::cuda::getCurrentCUDAStream()>>>(); }
    """)
    project.run("build", "--python", python_with("torch"), "--strict")
    assert project.places("callers", "kernel") == ["k.cu:3"]
