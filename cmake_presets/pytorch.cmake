# Lets PyTorch configure when submodules are absent, as in a distribution's source package or after
# a failed fetch. It only sets PyTorch's own options, and changes nothing in a complete checkout.

# Reset the options that an earlier configure changed, so that a submodule fetched since is used.
foreach(option IN LISTS PYTORCH_OPTIONS_FOR_ABSENT_SUBMODULES)
  unset(${option} CACHE)
endforeach()
set(PYTORCH_OPTIONS_FOR_ABSENT_SUBMODULES "" CACHE INTERNAL "")

# pytorch_set_if_absent(<submodule> <value> <option>... [UNLESS <variable>])
# Sets each option to the value if third_party/<submodule> is empty.
function(pytorch_set_if_absent submodule value)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" UNLESS "")
  file(GLOB contents "${PROJECT_SOURCE_DIR}/third_party/${submodule}/[!.]*")
  if(contents OR (arg_UNLESS AND ("${${arg_UNLESS}}" OR USE_SYSTEM_LIBS)))
    return()
  endif()
  foreach(option IN LISTS arg_UNPARSED_ARGUMENTS)
    if(NOT "${${option}}" STREQUAL value)
      message(STATUS "third_party/${submodule} is absent, so ${option} is ${value}")
      set(${option} ${value} CACHE BOOL "third_party/${submodule} is absent" FORCE)
      set_property(CACHE PYTORCH_OPTIONS_FOR_ABSENT_SUBMODULES APPEND PROPERTY VALUE ${option})
    endif()
  endforeach()
endfunction()

# PyTorch requires these libraries, so an installed copy replaces an absent submodule.
pytorch_set_if_absent(cpuinfo ON USE_SYSTEM_CPUINFO)
pytorch_set_if_absent(eigen ON USE_SYSTEM_EIGEN_INSTALL)
pytorch_set_if_absent(FP16 ON USE_SYSTEM_FP16)
pytorch_set_if_absent(FXdiv ON USE_SYSTEM_FXDIV)
pytorch_set_if_absent(NVTX ON USE_SYSTEM_NVTX)
pytorch_set_if_absent(onnx ON USE_SYSTEM_ONNX)
pytorch_set_if_absent(protobuf OFF BUILD_CUSTOM_PROTOBUF)
pytorch_set_if_absent(psimd ON USE_SYSTEM_PSIMD)
pytorch_set_if_absent(pthreadpool ON USE_SYSTEM_PTHREADPOOL)
pytorch_set_if_absent(pybind11 ON USE_SYSTEM_PYBIND11)
pytorch_set_if_absent(sleef ON USE_SYSTEM_SLEEF)

# These features are optional. They are turned off, unless the user asks for an installed copy.
pytorch_set_if_absent(cudnn_frontend OFF USE_CUDNN)
pytorch_set_if_absent(cutlass OFF USE_FLASH_ATTENTION USE_MEM_EFF_ATTENTION)
pytorch_set_if_absent(fbgemm/third_party/asmjit OFF USE_FBGEMM)
pytorch_set_if_absent(gemmlowp/gemmlowp OFF USE_PYTORCH_QNNPACK)
pytorch_set_if_absent(gloo OFF USE_GLOO UNLESS USE_SYSTEM_GLOO)
pytorch_set_if_absent(ideep/mkl-dnn OFF USE_MKLDNN)
pytorch_set_if_absent(ittapi OFF USE_ITT)
pytorch_set_if_absent(kineto/libkineto/third_party/dynolog OFF USE_KINETO)
pytorch_set_if_absent(nccl/nccl OFF USE_NCCL UNLESS USE_SYSTEM_NCCL)
pytorch_set_if_absent(NNPACK OFF USE_NNPACK)
pytorch_set_if_absent(python-peachpy OFF USE_NNPACK)
pytorch_set_if_absent(tensorpipe/third_party/libuv OFF USE_TENSORPIPE)
pytorch_set_if_absent(XNNPACK OFF USE_XNNPACK UNLESS USE_SYSTEM_XNNPACK)
