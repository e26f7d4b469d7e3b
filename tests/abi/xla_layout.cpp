// Compiles only if the library's declarations match jaxlib's header. test_jax.py compiles it.
#include <xla/ffi/api/c_api.h>

#include "xla/abi.h"

using namespace cull::xla;

#define SAME_FIELD(Ours, our_field, Theirs, their_field)                                \
  static_assert(offsetof(Ours, our_field) == offsetof(XLA_FFI_##Theirs, their_field) && \
                sizeof(Ours::our_field) == sizeof(XLA_FFI_##Theirs::their_field))
#define SAME_VALUE(ours, theirs) static_assert(static_cast<int>(ours) == XLA_FFI_##theirs)

static_assert(kMajorVersion == XLA_FFI_API_MAJOR && kMinorVersion <= XLA_FFI_API_MINOR);
SAME_VALUE(ExtensionKind::kMetadata, Extension_Metadata);
SAME_VALUE(AttributeKind::kArray, AttrType_ARRAY);
SAME_VALUE(AttributeKind::kScalar, AttrType_SCALAR);
SAME_VALUE(AttributeKind::kText, AttrType_STRING);
SAME_VALUE(FailureCode::kInvalidArgument, Error_Code_INVALID_ARGUMENT);
SAME_VALUE(FailureCode::kResourceExhausted, Error_Code_RESOURCE_EXHAUSTED);
SAME_VALUE(FailureCode::kInternal, Error_Code_INTERNAL);

// Calls on the CPU try the rest, so these are mostly what only a GPU uses.
SAME_FIELD(Metadata, version, Metadata, api_version);
SAME_FIELD(Metadata, traits, Metadata, traits);
SAME_FIELD(MetadataQuery, answer, Metadata_Extension, metadata);
SAME_FIELD(Frame, execution, CallFrame, ctx);
SAME_FIELD(Frame, attributes, CallFrame, attrs);
SAME_FIELD(Api, end_failure, Api, XLA_FFI_Error_Destroy);
SAME_FIELD(Api, get_stream, Api, XLA_FFI_Stream_Get);
SAME_FIELD(Api, allocate, Api, XLA_FFI_DeviceMemory_Allocate);
SAME_FIELD(Api, release, Api, XLA_FFI_DeviceMemory_Free);
SAME_FIELD(Api, get_device, Api, XLA_FFI_DeviceOrdinal_Get);
SAME_FIELD(FailureEnd, failure, Error_Destroy_Args, error);
SAME_FIELD(Query<void*>, execution, Stream_Get_Args, ctx);
SAME_FIELD(Query<void*>, answer, Stream_Get_Args, stream);
SAME_FIELD(Query<int32_t>, answer, DeviceOrdinal_Get_Args, device_ordinal);
SAME_FIELD(Allocation, bytes, DeviceMemory_Allocate_Args, size);
SAME_FIELD(Allocation, alignment, DeviceMemory_Allocate_Args, alignment);
SAME_FIELD(Allocation, data, DeviceMemory_Allocate_Args, data);
SAME_FIELD(Release, bytes, DeviceMemory_Free_Args, size);
SAME_FIELD(Release, data, DeviceMemory_Free_Args, data);

// XLA writes its answers into these, whatever size they claim.
static_assert(sizeof(Query<void*>) >= sizeof(XLA_FFI_Stream_Get_Args));
static_assert(sizeof(Query<int32_t>) >= sizeof(XLA_FFI_DeviceOrdinal_Get_Args));
static_assert(sizeof(Allocation) >= sizeof(XLA_FFI_DeviceMemory_Allocate_Args));
#if XLA_FFI_API_MINOR < 4
SAME_FIELD(Api, read_failure, Api, XLA_FFI_Error_GetMessage);
SAME_FIELD(FailureText, failure, Error_GetMessage_Args, error);
SAME_FIELD(FailureText, message, Error_GetMessage_Args, message);
#else
SAME_FIELD(Api, read_failure, Api, XLA_FFI_Error_GetDetails);
SAME_FIELD(FailureText, failure, Error_GetDetails_Args, error);
SAME_FIELD(FailureText, message, Error_GetDetails_Args, message);
static_assert(sizeof(FailureText) >= sizeof(XLA_FFI_Error_GetDetails_Args));
#endif
