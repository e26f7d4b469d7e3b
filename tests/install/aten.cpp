// NMS of PyTorch's tensors, through its own DLPack converter. dlpack.sh chooses which header is
// first.
#include <ATen/DLConvertor.h>
#include <cullkit/cullkit.h>

#include <cstdio>

namespace {

struct Exported {
  explicit Exported(const at::Tensor& tensor) : managed(at::toDLPackVersioned(tensor)) {}
  ~Exported() { managed->deleter(managed); }
  DLManagedTensorVersioned* managed;
};

}  // namespace

int main() {
  const at::Tensor kept = at::zeros({1, 3}, at::kLong);
  const at::Tensor count = at::zeros({1}, at::kInt);
  const Exported boxes(
      at::tensor({0, 0, 10, 10, 1, 1, 11, 11, 20, 20, 30, 30}, at::kFloat).view({1, 3, 4}));
  const Exported scores(at::tensor({0.9F, 0.8F, 0.7F}).view({1, 3}));
  const Exported indices(kept);
  const Exported counts(count);
  const cull_nms_tensors tensors{.struct_size = sizeof tensors,
                                 .boxes = &boxes.managed->dl_tensor,
                                 .scores = &scores.managed->dl_tensor,
                                 .indices = &indices.managed->dl_tensor,
                                 .counts = &counts.managed->dl_tensor};

  cull_context* context = nullptr;
  cull_nms* nms = nullptr;
  if (cull_context_create(nullptr, &context) != CULL_OK ||
      cull_nms_create(context, nullptr, &nms) != CULL_OK ||
      cull_nms_run(nms, &tensors, nullptr, 0, nullptr) != CULL_OK) {
    std::puts(cull_last_error());
    return 1;
  }
  std::printf("Kept %d boxes: %d and %d\n", count.item<int>(), kept[0][0].item<int>(),
              kept[0][1].item<int>());
  cull_nms_destroy(nms);
  cull_context_destroy(context);
}
