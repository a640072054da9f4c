# Lets PyTorch configure when submodules are absent: those that cindex does not need, those that a
# distribution's source package omits, and those that could not be fetched. It sets only PyTorch's
# own options, and changes nothing in a complete checkout.

if(NOT PROJECT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  return() # CMake includes this file after the project() of each dependency, too.
endif()
set(pytorch_third_party "${CMAKE_SOURCE_DIR}/third_party")

# Reset the options that an earlier configure changed, so that a submodule fetched since is used.
foreach(option IN LISTS PYTORCH_OPTIONS_FOR_ABSENT_SUBMODULES)
  unset(${option} CACHE)
endforeach()
set(PYTORCH_OPTIONS_FOR_ABSENT_SUBMODULES "" CACHE INTERNAL "")

# PreBuildSteps.cmake stops at any empty submodule, used or not, unless USE_SYSTEM_LIBS is set. So
# that variable is set while CMake runs that one file.
function(pytorch_skip_submodule_check variable access)
  if(NOT access STREQUAL "MODIFIED_ACCESS")
    return()
  elseif(CMAKE_CURRENT_LIST_FILE MATCHES "/PreBuildSteps\\.cmake$")
    set(USE_SYSTEM_LIBS ON PARENT_SCOPE)
    set(pytorch_is_skipping_check ON PARENT_SCOPE)
  elseif(pytorch_is_skipping_check)
    unset(USE_SYSTEM_LIBS PARENT_SCOPE)
    unset(pytorch_is_skipping_check PARENT_SCOPE)
  endif()
endfunction()
if(EXISTS "${CMAKE_SOURCE_DIR}/cmake/PreBuildSteps.cmake")
  variable_watch(CMAKE_CURRENT_LIST_DIR pytorch_skip_submodule_check)
endif()

# pytorch_fetch_pinned(<name> <url> <subdirectory> <pin file>...)
# Fills third_party/<name> as PyTorch's build scripts do, but through FetchContent, which cindex
# serves from its cache and mirrors. The tag comes from the first pin file that exists.
function(pytorch_fetch_pinned name url subdirectory)
  foreach(pin_file IN LISTS ARGN)
    if(EXISTS "${CMAKE_SOURCE_DIR}/${pin_file}" AND NOT EXISTS "${pytorch_third_party}/${name}")
      file(STRINGS "${CMAKE_SOURCE_DIR}/${pin_file}" tag LIMIT_COUNT 1)
      include(FetchContent)
      FetchContent_Populate(pinned_${name} QUIET GIT_REPOSITORY ${url} GIT_TAG "${tag}")
      if(EXISTS "${pinned_${name}_SOURCE_DIR}/${subdirectory}") # Otherwise the fetch failed.
        file(COPY "${pinned_${name}_SOURCE_DIR}/" DESTINATION "${pytorch_third_party}/${name}")
      endif()
      return()
    endif()
  endforeach()
endfunction()

# pytorch_set_if_absent(<directories> <value> <option>... [NESTED <glob>] [UNLESS <variable>])
# Sets each option to the value if all the directories in third_party are empty, or if a nested
# submodule is. A nested submodule that .gitmodules no longer lists is not needed.
function(pytorch_set_if_absent directories value)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "NESTED;UNLESS" "")
  list(GET directories 0 name)
  if(arg_NESTED)
    get_filename_component(nested_name "${arg_NESTED}" NAME)
    set(is_listed ON)
    if(EXISTS "${pytorch_third_party}/${name}/.gitmodules")
      file(STRINGS "${pytorch_third_party}/${name}/.gitmodules" is_listed REGEX "${nested_name}")
    endif()
    if(is_listed)
      set(directories "${name}/${arg_NESTED}")
      set(name "${nested_name} in third_party/${name}")
    endif()
  endif()
  list(TRANSFORM directories REPLACE ".+" "${pytorch_third_party}/\\0/[!.]*")
  file(GLOB contents ${directories})
  if(contents OR (arg_UNLESS AND ("${${arg_UNLESS}}" OR USE_SYSTEM_LIBS)))
    return()
  endif()
  foreach(option IN LISTS arg_UNPARSED_ARGUMENTS)
    if(NOT "${${option}}" STREQUAL value)
      message(STATUS "cindex: ${option} is set to ${value}, because ${name} is absent")
      set(${option} ${value} CACHE BOOL "${name} is absent" FORCE)
      set_property(CACHE PYTORCH_OPTIONS_FOR_ABSENT_SUBMODULES APPEND PROPERTY VALUE ${option})
    endif()
  endforeach()
endfunction()

if(NOT USE_SYSTEM_EIGEN_INSTALL AND NOT USE_SYSTEM_LIBS)
  pytorch_fetch_pinned(eigen https://gitlab.com/libeigen/eigen.git Eigen third_party/eigen_pin.txt)
endif()

# PyTorch requires these libraries, so an installed copy replaces an absent submodule.
pytorch_set_if_absent(cpuinfo ON USE_SYSTEM_CPUINFO)
pytorch_set_if_absent(eigen ON USE_SYSTEM_EIGEN_INSTALL)
pytorch_set_if_absent(FP16 ON USE_SYSTEM_FP16)
pytorch_set_if_absent(FXdiv ON USE_SYSTEM_FXDIV)
pytorch_set_if_absent(onnx ON USE_SYSTEM_ONNX)
pytorch_set_if_absent(protobuf OFF BUILD_CUSTOM_PROTOBUF)
pytorch_set_if_absent(psimd ON USE_SYSTEM_PSIMD)
pytorch_set_if_absent(pthreadpool ON USE_SYSTEM_PTHREADPOOL)
pytorch_set_if_absent(pybind11 ON USE_SYSTEM_PYBIND11)
pytorch_set_if_absent(sleef ON USE_SYSTEM_SLEEF)

# These features are optional. They are turned off, unless the user asks for an installed copy.
pytorch_set_if_absent(fbgemm OFF USE_FBGEMM NESTED */asmjit)
pytorch_set_if_absent(gemmlowp/gemmlowp OFF USE_PYTORCH_QNNPACK)
pytorch_set_if_absent(gloo OFF USE_GLOO UNLESS USE_SYSTEM_GLOO)
pytorch_set_if_absent(ideep OFF USE_MKLDNN NESTED mkl-dnn)
pytorch_set_if_absent(ittapi OFF USE_ITT)
pytorch_set_if_absent(kineto OFF USE_KINETO NESTED */*/dynolog)
pytorch_set_if_absent(NNPACK OFF USE_NNPACK)
pytorch_set_if_absent(python-peachpy OFF USE_NNPACK)
pytorch_set_if_absent(tensorpipe OFF USE_TENSORPIPE NESTED */libuv)
pytorch_set_if_absent(XNNPACK OFF USE_XNNPACK UNLESS USE_SYSTEM_XNNPACK)

if(USE_CUDA)
  if((USE_NCCL OR NOT DEFINED USE_NCCL) AND NOT USE_SYSTEM_NCCL AND NOT USE_SYSTEM_LIBS)
    set(pins .ci/docker/ci_commit_pins/nccl)
    pytorch_fetch_pinned(nccl https://github.com/NVIDIA/nccl.git src ${pins}.txt ${pins}-cu12.txt)
  endif()
  pytorch_set_if_absent("nccl/src;nccl/nccl" OFF USE_NCCL UNLESS USE_SYSTEM_NCCL)
  pytorch_set_if_absent(cudnn_frontend OFF USE_CUDNN)
  pytorch_set_if_absent(cutlass OFF USE_FLASH_ATTENTION USE_MEM_EFF_ATTENTION)
  pytorch_set_if_absent(NVTX ON USE_SYSTEM_NVTX)
endif()
