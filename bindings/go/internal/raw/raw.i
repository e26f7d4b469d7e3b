/* The raw layer: cullkit.h as Go functions, each of which is one cgo call. */
%module raw

%insert(cgo_comment_typedefs) %{
#cgo pkg-config: cullkit
%}

%{
#include <cullkit/cullkit.h>
%}

%apply int { int32_t };
%apply long long { int64_t };
%typemap(gotype) int32_t "int32"
%typemap(gotype) size_t "uint64"

/* SWIG's uintptr would keep nothing alive, and would hide Go memory from cgo's checks. */
%define %pointer(GO_TYPE, C_TYPE...)
%typemap(gotype) C_TYPE %{GO_TYPE%}
%typemap(imtype) C_TYPE "unsafe.Pointer"
%typemap(goin) C_TYPE %{ $result = unsafe.Pointer($input) %}
%typemap(goout) C_TYPE %{ $result = (GO_TYPE)($input) %}
%typemap(in) C_TYPE %{ $1 = ($1_ltype)$input; %}
%typemap(out) C_TYPE %{ $result = ($1_ltype)$1; %}
%enddef

%pointer(unsafe.Pointer, void*)
%pointer(*unsafe.Pointer, void**)
%pointer(*int32, int32_t*)
%pointer(*int64, int64_t*)
%pointer(*[3]int64, int64_t[3])
%pointer(*uint64, size_t*)
%pointer(*float64, double*)
%pointer(*[4]float64, double[4])
%pointer(*[8]float64, double[CULL_MAX_LEVELS])
%pointer(*[32]float64, double[CULL_MAX_HEAD_ARRAYS])
%pointer(*[32]int32, int32_t[CULL_MAX_HEAD_ARRAYS])

%define %address(PARAMETER...)
%typemap(gotype) PARAMETER "uintptr"
%typemap(imtype) PARAMETER "uintptr"
%typemap(goin) PARAMETER %{ $result = $input %}
%enddef

/* CUDA's special streams are 1 and 2, which Go would take for bad pointers. */
%address(void* stream)
%pointer(*uintptr, void** stream)

/* The caller pins this memory. As pointers, cgo would refuse an array in a struct that has pointers. */
%address(void* target)
%address(const void* source)
%address(void* workspace)

%pointer(string, const char*)
%typemap(goout) const char* %{ $result = C.GoString((*C.char)($input)) %}

/* Options are C objects with setters. A new one holds its size, to pass to its init function. */
%define %handle(NAME)
%pointer(unsafe.Pointer, NAME*)
%pointer(*unsafe.Pointer, NAME**)
%extend NAME##_options {
  NAME##_options() {
    NAME##_options* options = calloc(1, sizeof *options);
    if (options != NULL) options->struct_size = sizeof *options;
    return options;
  }
}
%enddef

/* Tensors are laid out in Go memory, as in descriptors.go: setters would cost a cgo call each. */
%define %tensors(NAME)
%ignore NAME;
%pointer(unsafe.Pointer, NAME*)
%enddef

%handle(cull_context)
%include "generated.i"

/* cull_tensor_create serves frameworks that take over a DLPack tensor. Go has buffers. */
%ignore cull_tensor_create;

%include <cullkit/cullkit.h>
