# Forces the GPU architecture to CINDEX_CUDA_ARCHITECTURE. cindex includes this file before
# project() when a project sets an architecture that nvcc rejects, or `native` without a GPU.
# A -D option is not enough, because the project's own set() hides the cache variable.
include_guard(GLOBAL)

function(_cindex_replace_architecture variable access value)
  if(access STREQUAL "MODIFIED_ACCESS" AND NOT value STREQUAL CINDEX_CUDA_ARCHITECTURE)
    set(${variable} "${CINDEX_CUDA_ARCHITECTURE}" PARENT_SCOPE)
  endif()
endfunction()

set(CMAKE_CUDA_ARCHITECTURES "${CINDEX_CUDA_ARCHITECTURE}")
variable_watch(CMAKE_CUDA_ARCHITECTURES _cindex_replace_architecture)
variable_watch(CMAKE_CUDA_ARCHITECTURES_NATIVE _cindex_replace_architecture)
