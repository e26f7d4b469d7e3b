#include <algorithm>
#include <vector>

#include "api/barrier.h"
#include "api/context.h"
#include "core/error.h"
#include "core/tensor.h"

using namespace cull;

namespace {

struct Owner {
  std::shared_ptr<const Device> device;
  std::vector<int64_t> shape, strides;
  DLManagedTensor managed{};
};

void release(DLManagedTensor* managed) {
  const std::unique_ptr<Owner> owner(static_cast<Owner*>(managed->manager_ctx));
  // A deleter cannot fail, and may run while CUDA shuts down.
  guarded([&] { owner->device->release(managed->dl_tensor.data); });
}

}  // namespace

cull_status cull_tensor_create(const cull_context* context, const DLTensor* like,
                               DLManagedTensor** tensor) {
  return guarded([&] {
    required(tensor, "tensor") = nullptr;
    const Tensor given("like", like,
                       {kNumbers.members | kRealsFrom8Bits.members, kNumbers.description});
    given.expect_present();
    auto owner = std::make_unique<Owner>();
    owner->device = required(context, "context").device;
    owner->shape.assign(given.shape().begin(), given.shape().end());
    owner->strides.resize(owner->shape.size(), 1);
    int64_t bytes = size_of(given.dtype());  // even if empty, as some consumers want an address
    for (size_t axis = owner->shape.size(); !given.empty() && axis-- > 0;) {
      owner->strides[axis] = bytes / size_of(given.dtype());
      if (__builtin_mul_overflow(bytes, owner->shape[axis], &bytes)) {
        fail(CULL_UNSUPPORTED, "like: expected under 2^63 bytes, got shape ",
             to_string(given.shape()));
      }
    }
    owner->managed.dl_tensor = {owner->device->allocate(bytes, false),
                                owner->device->id(),
                                like->ndim,
                                like->dtype,
                                owner->shape.data(),
                                owner->strides.data(),
                                0};
    owner->managed.deleter = release;
    owner->managed.manager_ctx = owner.get();
    *tensor = &owner.release()->managed;
  });
}
