// Written by cindex: what nvcc gives every CUDA file, and clang does not.
// It is for parsing only: functions are declared and never defined.
#pragma once
#pragma clang system_header

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <time.h>
#include <new>
#ifdef __CUDACC_EXTENDED_LAMBDA__
#include <functional>
#include <utility>
#endif

// clang ignores the attribute, and would then keep device code from using the variable.
#undef __managed__
#define __managed__ __device__

// These only tune the generated code, and clang rejects or doesn't know them.
#undef __block_size__
#undef __cluster_dims__
#undef __maxnreg__
#define __block_size__(...)
#define __cluster_dims__(...)
#define __maxnreg__(...)

// To clang a device lambda is an ordinary one, and needs none of the care that these select.
#define __nv_is_extended_device_lambda_closure_type(...) false
#define __nv_is_extended_host_device_lambda_closure_type(...) false
#define __nv_is_extended_device_lambda_with_preserved_return_type(...) false

// Every function below is a template, so that it yields to any version of it that a newer clang,
// the toolkit or the project declares.
#if __cplusplus >= 201103L
namespace __nvcc {
template <bool, class T> struct only_if {};
template <class T> struct only_if<true, T> { using type = T; };
template <class T> using same = typename only_if<true, T>::type;
template <class T> using wide = typename only_if<sizeof(T) == 16 && alignof(T) >= 16, T>::type;
template <class A, class B, class... None>
using number = typename only_if<!sizeof...(None) && !__is_class(A) && !__is_class(B),
                                decltype(A() * B())>::type;
}  // namespace __nvcc

// clang has these for the device alone. The empty pack makes them yield to other templates too.
template <class A, class B, class... None> __nvcc::number<A, B, None...> (min)(A, B, None...);
template <class A, class B, class... None> __nvcc::number<A, B, None...> (max)(A, B, None...);
template <class = void> unsigned umin(unsigned, unsigned);
template <class = void> unsigned umax(unsigned, unsigned);
template <class = void> long long llmin(long long, long long);
template <class = void> long long llmax(long long, long long);
template <class = void> unsigned long long ullmin(unsigned long long, unsigned long long);
template <class = void> unsigned long long ullmax(unsigned long long, unsigned long long);
template <class = void> void sincos(float, float *, float *);

// nvcc 12 accepts `using ::arg` in a template, which Eigen has in its code for the device pass.
#ifdef __CUDA_ARCH__
inline namespace __nvcc_math {
template <class T, class... None> __host__ __device__ __nvcc::number<T, T, None...> arg(T, None...);
}
#endif

template <class T> __device__ T __ldca(const T *);
template <class T> __device__ T __ldcg(const T *);
template <class T> __device__ T __ldcs(const T *);
template <class T> __device__ T __ldcv(const T *);
template <class T> __device__ T __ldlu(const T *);
template <class T> __device__ void __stcg(T *, __nvcc::same<T>);
template <class T> __device__ void __stcs(T *, __nvcc::same<T>);
template <class T> __device__ void __stwb(T *, __nvcc::same<T>);
template <class T> __device__ void __stwt(T *, __nvcc::same<T>);
template <class = void> __device__ float __tanhf(float);

#define __NVCC_WIDE_ATOMICS(scope)                                                             \
  template <class T> __device__ __nvcc::wide<T> atomicCAS##scope(T *, T, T);                   \
  template <class T> __device__ __nvcc::wide<T> atomicExch##scope(T *, T);
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
__NVCC_WIDE_ATOMICS()
__NVCC_WIDE_ATOMICS(_block)
__NVCC_WIDE_ATOMICS(_system)
#endif
#undef __NVCC_WIDE_ATOMICS

#define __NVCC_PAIRED_ARITHMETIC(rounding)                                                     \
  template <class = void> __device__ float2 __fadd2##rounding(float2, float2);                 \
  template <class = void> __device__ float2 __fmul2##rounding(float2, float2);                 \
  template <class = void> __device__ float2 __ffma2##rounding(float2, float2, float2);
__NVCC_PAIRED_ARITHMETIC(_rd)
__NVCC_PAIRED_ARITHMETIC(_rn)
__NVCC_PAIRED_ARITHMETIC(_ru)
__NVCC_PAIRED_ARITHMETIC(_rz)
#undef __NVCC_PAIRED_ARITHMETIC

#ifdef __CUDACC_DEVICE_ATOMIC_BUILTINS__
enum {
  __NV_ATOMIC_RELAXED, __NV_ATOMIC_CONSUME, __NV_ATOMIC_ACQUIRE,
  __NV_ATOMIC_RELEASE, __NV_ATOMIC_ACQ_REL, __NV_ATOMIC_SEQ_CST
};
enum {
  __NV_THREAD_SCOPE_THREAD, __NV_THREAD_SCOPE_BLOCK, __NV_THREAD_SCOPE_CLUSTER,
  __NV_THREAD_SCOPE_DEVICE, __NV_THREAD_SCOPE_SYSTEM
};
#define __NVCC_ATOMIC(operation)                                                               \
  template <class T> __device__ void __nv_atomic_##operation(T *, __nvcc::same<T>, int, int = 0); \
  template <class T> __device__ T __nv_atomic_fetch_##operation(T *, __nvcc::same<T>, int, int = 0);
__NVCC_ATOMIC(add)
__NVCC_ATOMIC(and)
__NVCC_ATOMIC(max)
__NVCC_ATOMIC(min)
__NVCC_ATOMIC(or)
__NVCC_ATOMIC(sub)
__NVCC_ATOMIC(xor)
#undef __NVCC_ATOMIC
template <class T> __device__ void __nv_atomic_load(const T *, T *, int, int = 0);
template <class T> __device__ T __nv_atomic_load_n(const T *, int, int = 0);
template <class T> __device__ void __nv_atomic_store(T *, const T *, int, int = 0);
template <class T> __device__ void __nv_atomic_store_n(T *, __nvcc::same<T>, int, int = 0);
template <class T> __device__ void __nv_atomic_exchange(T *, T *, T *, int, int = 0);
template <class T> __device__ T __nv_atomic_exchange_n(T *, __nvcc::same<T>, int, int = 0);
template <class T>
__device__ bool __nv_atomic_compare_exchange(T *, T *, T *, bool, int, int, int = 0);
template <class T>
__device__ bool __nv_atomic_compare_exchange_n(T *, T *, __nvcc::same<T>, bool, int, int, int = 0);
template <class = void> __device__ void __nv_atomic_thread_fence(int, int = 0);
#endif
#endif
