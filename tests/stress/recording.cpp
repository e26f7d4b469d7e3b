#include "stress/recording.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <map>
#include <string_view>

extern "C" {
#include "support/tensors.h"
}

namespace {

std::vector<Recording>* recordings;  // null while nothing is being recorded
std::map<const void*, Bytes> options_of;

bool is_one_of(const Operator& op, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, op.name) != names.end();
}

// Fields past the end of the bytes are 0.
template <class Options>
Options read_as(const Bytes& bytes) {
  Options options{};
  std::memcpy(&options, bytes.data(), std::min(bytes.size(), sizeof options));
  return options;
}

Field describe(const DLTensor& tensor) {
  Field field{
      tensor.dtype, {tensor.shape, tensor.shape + tensor.ndim}, {}, tensor.byte_offset, {}, {}};
  field.strides = row_major_strides(field.shape);
  if (tensor.strides != nullptr) field.strides.assign(tensor.strides, tensor.strides + tensor.ndim);
  if (std::ranges::count(field.shape, 0) != 0) return field;
  int64_t last = 0;
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    last += std::max<int64_t>(field.strides[axis], 0) * (field.shape[axis] - 1);
  }
  const auto* const data = static_cast<const char*>(tensor.data);
  field.before.assign(data, data + tensor.byte_offset + (last + 1) * field.element_bytes());
  return field;
}

template <class Run>
cull_status record(const char* name, const void* handle, const void* tensors, const Run& run) {
  if (recordings == nullptr) return run();
  const Operator& op = *operator_named(name);
  const auto* const words = static_cast<const DLTensor* const*>(tensors);
  const std::span given(words + 1, *static_cast<const size_t*>(tensors) / sizeof(void*) - 1);
  Recording made{&op, options_of.at(handle), {}};
  for (const DLTensor* tensor : given) {
    made.fields.push_back(tensor == nullptr ? std::nullopt : std::optional(describe(*tensor)));
  }
  const cull_status status = run();
  for (size_t i = 0; i < given.size(); ++i) {
    if (std::optional<Field>& field = made.fields[i]) field->after = describe(*given[i]).before;
  }
  // The rotated oracle asks the library about single pairs, which would crowd out all else.
  const bool oracles_own = is_one_of(op, {"overlap"}) && given[0]->ndim == 2;
  if (status == CULL_OK && !oracles_own) recordings->push_back(std::move(made));
  return status;
}

}  // namespace

// The linker's --wrap sends the tests' calls here.
// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses)
#define WRAP_CREATE(name)                                                                     \
  extern "C" decltype(cull_##name##_create) __real_cull_##name##_create;                      \
  extern "C" cull_status __wrap_cull_##name##_create(                                         \
      const cull_context* on, const cull_##name##_options* options, cull_##name** made) {     \
    const cull_status status = __real_cull_##name##_create(on, options, made);                \
    cull_##name##_options defaults;                                                           \
    cull_##name##_options_init(&defaults, sizeof defaults);                                   \
    if (options == nullptr) options = &defaults;                                              \
    const auto* const bytes = reinterpret_cast<const char*>(options);                         \
    if (recordings != nullptr) options_of[*made].assign(bytes, bytes + options->struct_size); \
    return status;                                                                            \
  }

#define WRAP_RUN(name, handle, tensors)                                                           \
  extern "C" decltype(cull_##name##_run) __real_cull_##name##_run;                                \
  extern "C" cull_status __wrap_cull_##name##_run(const cull_##handle* own,                       \
                                                  const cull_##tensors* given, void* workspace,   \
                                                  size_t bytes, void* queue) {                    \
    return record(#name, own, given,                                                              \
                  [&] { return __real_cull_##name##_run(own, given, workspace, bytes, queue); }); \
  }

#include "stress/wrapped.inc"
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)

std::vector<int64_t> row_major_strides(const std::vector<int64_t>& shape) {
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) {
    strides[axis - 1] = static_cast<int64_t>(static_cast<uint64_t>(strides[axis]) * shape[axis]);
  }
  return strides;
}

DLTensor Field::at(void* data, DLDevice where) const {
  // A quarter of dense tensors say so with null strides.
  const bool implied = before.size() % 64 < 16 && strides == row_major_strides(shape);
  return {data,
          where,
          static_cast<int32_t>(shape.size()),
          dtype,
          const_cast<int64_t*>(shape.data()),
          implied ? nullptr : const_cast<int64_t*>(strides.data()),
          byte_offset};
}

bool Recording::sums() const {
  return is_one_of(*op, {"pool_backward"}) ||
         (is_one_of(*op, {"pool"}) &&
          read_as<cull_pool_options>(options).reduction == CULL_POOL_AVERAGE);
}

bool Recording::takes_either_zero() const {
  return is_one_of(*op, {"pool"}) ||
         (is_one_of(*op, {"roi_align"}) &&
          read_as<cull_roi_align_options>(options).reduction == CULL_POOL_MAX);
}

bool Recording::skips_padding(size_t field) const {
  return is_one_of(*op, {"class_nms"}) && std::string_view(op->slots[field].name) != "counts" &&
         read_as<cull_class_nms_options>(options).skip_padding != 0;
}

bool Recording::agree(DLDataType dtype, const char* a, const char* b) const {
  uint64_t bits[2] = {};
  std::memcpy(&bits[0], a, dtype.bits / 8);
  std::memcpy(&bits[1], b, dtype.bits / 8);
  if (bits[0] == bits[1]) return true;
  const bool copies_bits = is_one_of(*op, {"sort", "unpool", "unpool_backward"});
  if (copies_bits || (dtype.code != kDLFloat && dtype.code != kDLBfloat)) return false;
  const double x = value_of(dtype, bits[0]);
  const double y = value_of(dtype, bits[1]);
  if (std::isnan(x) && std::isnan(y)) return true;
  if (!sums()) return takes_either_zero() && x == y;
  const double share = dtype.bits == 64         ? 1e-13
                       : dtype.bits == 32       ? 1e-5
                       : dtype.code == kDLFloat ? 0x1p-10
                                                : 0x1p-7;
  return std::abs(x - y) <= share * std::max(std::abs(x), std::abs(y));
}

std::vector<Recording> record_random_case(Random& random, int most) {
  static constexpr std::array kCases{
#define MAKER(name) name,
#include "stress/makers.inc"
#undef MAKER
  };
  std::vector<Recording> made;
  recordings = &made;
  kCases.at(below(&random, kCases.size()))(&random, most);
  recordings = nullptr;
  options_of.clear();
  // Some tests run a call twice.
  const auto repeats = std::ranges::unique(made, {}, &Recording::op);
  made.erase(repeats.begin(), repeats.end());
  return made;
}
