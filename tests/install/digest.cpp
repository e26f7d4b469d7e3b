// Prints the CPU context's name, and a hash of each operator's results on random problems, for
// comparing two builds bit by bit.
// Usage: digest [PROBLEMS]. Given a number, it prints only what x86-64 and Arm must agree on.
#include <array>
#include <cstdio>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "stress/recording.h"

extern "C" {
#include "support/harness.h"
}

namespace {

bool is_nan(DLDataType dtype, uint64_t bits) {
  if (dtype.code != kDLFloat && dtype.code != kDLBfloat) return false;
  const int fraction = dtype.code == kDLBfloat ? 7
                       : dtype.bits == 16      ? 10
                       : dtype.bits == 32      ? 23
                                               : 52;
  const uint64_t magnitude = (uint64_t{1} << (dtype.bits - 1)) - 1;
  return (bits & magnitude) > (magnitude >> fraction << fraction);
}

void add_to_hash(const Recording& call, const Field& field, bool portable, uint64_t& hash) {
  // Which of two NaNs a sum keeps is up to the compiler, which may swap the operands. And the
  // problems' own inf - inf is a negative NaN on x86-64, but a positive one on Arm.
  const bool is_roi_align = std::string_view(call.op->name).starts_with("roi_align");
  const bool any_nan_will_do = portable || call.sums() || is_roi_align;
  const bool any_zero_will_do = is_roi_align && call.takes_either_zero();
  for (size_t at = 0; at < field.after.size(); at += field.element_bytes()) {
    uint64_t bits = 0;
    std::memcpy(&bits, &field.after[at], field.element_bytes());
    if (any_nan_will_do && is_nan(field.dtype, bits)) bits = UINT64_MAX;
    if (any_zero_will_do && bits == uint64_t{1} << (field.dtype.bits - 1)) bits = 0;
    hash = (hash ^ (hash >> 29) ^ bits) * 0x9e3779b97f4a7c15;
  }
}

// The random problems' sums are exact in any order. These are not.
void print_long_averages(Random& random) {
  std::array<float, 4> means{};
  std::vector<float> values(means.size() * 3 * 5003);
  for (float& value : values) value = static_cast<float>(uniform(&random, -1, 1));
  int64_t input_shape[] = {1, means.size(), 3, 5003};
  int64_t output_shape[] = {1, means.size(), 1, 1};
  const DLTensor input{values.data(), device, 4, {kDLFloat, 32, 1}, input_shape, nullptr, 0};
  const DLTensor output{means.data(), device, 4, {kDLFloat, 32, 1}, output_shape, nullptr, 0};

  cull_pool_options options;
  assert_ok(cull_pool_options_init(&options, sizeof options));
  options.reduction = CULL_POOL_AVERAGE;
  options.adaptive = 1;
  cull_pool* pool = nullptr;
  assert_ok(cull_pool_create(context, &options, &pool));
  const cull_pool_tensors tensors{sizeof tensors, &input, &output, nullptr};
  assert_ok(cull_pool_run(pool, &tensors, nullptr, 0, nullptr));
  cull_pool_destroy(pool);
  std::printf("averages %a %a %a %a\n", means[0], means[1], means[2], means[3]);
}

}  // namespace

int main(int argc, char** argv) {
  const bool portable = argc > 1;
  const int problems = portable ? std::stoi(argv[1]) : 5000;
  const volatile float tiny = 0x1p-140F;
  if (tiny * 2 == 0) {
    std::puts("Loading the library has turned on flush-to-zero.");
    return 1;
  }

  // Not open_device, which skips when a build has no code for CULLKIT_MAX_ISA.
  device = {kDLCPU, 0};
  assert_ok(cull_context_create(nullptr, &context));
  std::puts(cull_context_name(context));

  Random random{1};
  std::map<std::string, uint64_t> hashes;
  for (int problem = 0; problem < problems; ++problem) {
    const int most = problem % 100 == 0 ? 4000 : problem % 10 == 0 ? 400 : 70;
    for (const Recording& call : record_random_case(random, most)) {
      for (const std::optional<Field>& field : call.fields) {
        if (field) add_to_hash(call, *field, portable, hashes[call.op->name]);
      }
    }
  }
  for (const auto& [name, hash] : hashes) std::printf("%s %lx\n", name.c_str(), hash);
  if (!portable) print_long_averages(random);
  return close_device(nullptr);
}
