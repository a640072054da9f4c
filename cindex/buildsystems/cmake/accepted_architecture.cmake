# Included before project() when a project insists on a GPU architecture that this nvcc rejects,
# or on `native` with no GPU. A -D option can't help, as the project's own set() hides it.
include_guard(GLOBAL)

function(_cindex_replace_architecture variable access value)
  if(access STREQUAL "MODIFIED_ACCESS" AND NOT value STREQUAL CINDEX_CUDA_ARCHITECTURE)
    set(${variable} "${CINDEX_CUDA_ARCHITECTURE}" PARENT_SCOPE)
  endif()
endfunction()

set(CMAKE_CUDA_ARCHITECTURES "${CINDEX_CUDA_ARCHITECTURE}")
variable_watch(CMAKE_CUDA_ARCHITECTURES _cindex_replace_architecture)
variable_watch(CMAKE_CUDA_ARCHITECTURES_NATIVE _cindex_replace_architecture)
