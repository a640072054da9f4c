// Written by cindex: what nvcc has built in, and clang has not.
#pragma once
#pragma clang system_header

// To clang a device lambda is an ordinary one, and needs none of the care that these select.
#define __nv_is_extended_device_lambda_closure_type(...) false
#define __nv_is_extended_host_device_lambda_closure_type(...) false
#define __nv_is_extended_device_lambda_with_preserved_return_type(...) false
