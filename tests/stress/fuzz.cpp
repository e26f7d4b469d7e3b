// A libFuzzer target over the C ABI. The input's first half steers an oracle test. Its second half
// spoils that test's call, which must then be refused with nothing written, or else give what the
// same values give in dense tensors.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "stress/replay.h"

extern "C" {
#include "support/harness.h"
}

namespace {

constexpr int kMostInRow = 24;
constexpr double kMostElements = 4000;
constexpr double kMostBytes = 1 << 16;

// Draws from the harness's tape.
struct Input {
  Random random;

  size_t between(size_t least, size_t most) {
    return least + below(&random, static_cast<int>(most - least + 1));
  }

  template <class T, size_t kCount>
  T one_of(const T (&choices)[kCount]) {
    return choices[between(0, kCount - 1)];
  }
};

int64_t odd_integer(Input& input) {
  constexpr int64_t kOdd[] = {0,
                              1,
                              -1,
                              2,
                              -2,
                              3,
                              4,
                              5,
                              6,
                              7,
                              8,
                              64,
                              65,
                              1025,
                              INT32_MAX,
                              INT32_MIN,
                              int64_t{1} << 31,
                              int64_t{1} << 32,
                              int64_t{1} << 40,
                              int64_t{1} << 62,
                              INT64_MAX,
                              INT64_MIN};
  return input.one_of(kOdd);
}

void spoil_options(const Operator& op, Bytes& options, Input& input) {
  constexpr double kOdd[] = {NAN, INFINITY, -INFINITY, -0.0, 5e-324, 1e-30, 0.5, 1, 1e300};
  const int64_t integer = odd_integer(input);
  const double real = input.one_of(kOdd);
  // By option and not by byte, since long arrays would draw most of the changes.
  const Option& option = op.options[input.between(0, op.option_count - 1)];
  const size_t words = option.bytes / 4;
  const size_t reach = input.between(0, 3) == 0 ? words : std::min<size_t>(words, 6);
  const size_t at = option.offset + 4 * input.between(0, reach - 1);
  switch (input.between(0, 2)) {
    case 0: std::memcpy(&options[at], &integer, 4); break;
    case 1: std::memcpy(&options[at / 8 * 8], &integer, 8); break;
    default: std::memcpy(&options[at / 8 * 8], &real, 8);
  }
}

void spoil_field(Field& field, Input& input) {
  const size_t rank = field.shape.size();
  const size_t axis = input.between(0, std::max<size_t>(rank, 1) - 1);
  switch (input.between(rank == 0 ? 3 : 0, 5)) {
    case 0: field.shape[axis] = odd_integer(input); break;
    case 1: field.strides[axis] = odd_integer(input); break;
    case 2: field.shape.pop_back(), field.strides.pop_back(); break;
    case 3:
      field.shape.resize(rank + input.one_of({1, 2, 70}), 1),
          field.strides.resize(field.shape.size(), 1);
      break;
    case 4: field.dtype.code = input.between(0, 13); break;
    default: field.dtype.bits = input.one_of({8, 16, 32, 64, 64, 0, 4, 24, 128});
  }
}

// Changes a size wherever it occurs, so that the shapes still match.
void resize_everywhere(Recording& call, int64_t from, int64_t to) {
  for (std::optional<Field>& field : call.fields) {
    if (!field) continue;
    std::ranges::replace(field->shape, from, to);
    field->strides = row_major_strides(field->shape);
  }
}

// A struct exactly as long as its struct_size, so that the sanitizer sees a read past its end.
Bytes with_struct_size(Bytes bytes, size_t size) {
  if (size <= 8192) bytes.resize(std::max(size, sizeof size));
  std::memcpy(bytes.data(), &size, sizeof size);
  return {bytes.begin(), bytes.end()};
}

// Each element's distance in bytes from the first.
std::vector<int64_t> offsets_of(const Field& field) {
  if (std::ranges::count(field.shape, 0) != 0) return {};
  std::vector<int64_t> offsets{0};
  for (size_t axis = 0; axis < field.shape.size(); ++axis) {
    std::vector<int64_t> longer;
    for (const int64_t start : offsets) {
      for (int64_t i = 0; i < field.shape[axis]; ++i)
        longer.push_back(start + i * field.strides[axis] * field.element_bytes());
    }
    offsets = std::move(longer);
  }
  return offsets;
}

// Gives the field just the memory that it spans, with its old bytes. False if the span is too
// large.
bool refit(Field& field) {
  double elements = 1;
  double bytes = 0;
  for (size_t axis = 0; axis < field.shape.size(); ++axis) {
    const auto size = static_cast<double>(field.shape[axis]);
    elements *= size < 0 ? INFINITY : std::max(size, 1.0);
    bytes += std::abs(static_cast<double>(field.strides[axis])) * std::max(size - 1, 0.0) * 8;
  }
  if (elements > kMostElements || bytes > kMostBytes) return false;
  const std::vector<int64_t> offsets = offsets_of(field);
  Bytes memory;
  if (!offsets.empty()) {
    const auto [low, high] = std::ranges::minmax(offsets);
    field.byte_offset = -low;
    memory.resize(high - low + field.element_bytes());
  }
  for (size_t i = 0; i < memory.size() && !field.before.empty(); ++i)
    memory[i] = field.before[i % field.before.size()];
  field.before = memory;
  field.after = std::move(memory);
  return true;
}

struct Arguments {
  explicit Arguments(Recording& call)
      : tensors(call.fields.size()), words((1 + tensors.size()) * sizeof(void*)) {
    for (size_t i = 0; i < tensors.size(); ++i) {
      std::optional<Field>& field = call.fields[i];
      if (field) tensors[i] = field->at(field->after.data(), device);
      const DLTensor* const pointer = field ? &tensors[i] : nullptr;
      std::memcpy(&words[(1 + i) * sizeof(void*)], static_cast<const void*>(&pointer),
                  sizeof(void*));
    }
    words = with_struct_size(words, words.size());
  }

  std::vector<DLTensor> tensors;
  Bytes words;
};

void require_dense_twin_agrees(const Recording& call, const void* handle, size_t struct_size) {
  Recording twin = call;
  for (size_t i = 0; i < twin.fields.size(); ++i) {
    std::optional<Field>& field = twin.fields[i];
    if (!field) continue;
    Bytes dense;
    for (const int64_t offset : offsets_of(*field)) {
      const auto element =
          field->before.begin() + static_cast<int64_t>(field->byte_offset) + offset;
      dense.insert(dense.end(), element, element + field->element_bytes());
    }
    // Other bytes in the twin's outputs show an element that neither run wrote.
    if (call.is_output(i) && !call.skips_padding(i)) std::ranges::fill(dense, 0x21);
    *field = {field->dtype, field->shape, row_major_strides(field->shape), 0, dense, dense};
  }
  const Arguments arguments(twin);
  require_ok(call.op->run(handle, with_struct_size(arguments.words, struct_size).data(), nullptr, 0,
                          nullptr));

  for (size_t i = 0; i < call.fields.size(); ++i) {
    const std::optional<Field>& field = call.fields[i];
    const std::optional<Field>& dense = twin.fields[i];
    if (!field || !dense) continue;
    Bytes rest = field->after;
    if (call.is_output(i) && (i + 2) * sizeof(void*) <= struct_size) {
      const std::string changed =
          std::string(call.op->name) + ": the layout changed " + call.op->slots[i].name;
      const char* element = dense->after.data();
      for (const int64_t offset : offsets_of(*field)) {
        const size_t at = field->byte_offset + offset;
        // A sum of arbitrary bits may cancel, so that its order matters.
        require(call.sums() || call.agree(field->dtype, &rest[at], element), changed);
        std::copy_n(&field->before[at], field->element_bytes(), &rest[at]);
        element += field->element_bytes();
      }
    }
    require(rest == field->before, "an input or a gap was written");
  }
}

// Mostly a slot that holds a tensor, since most of a list's are empty.
size_t any_slot(const Recording& call, Input& input) {
  std::vector<size_t> given;
  for (size_t slot = 0; slot < call.fields.size(); ++slot) {
    if (call.fields[slot]) given.push_back(slot);
  }
  if (given.empty() || input.between(0, 3) == 0) return input.between(0, call.fields.size() - 1);
  return given[input.between(0, given.size() - 1)];
}

// Returns whether the call must now be refused.
bool spoil_addresses(const Recording& call, Arguments& arguments, Bytes& workspace,
                     void*& workspace_data, Input& input) {
  std::vector<size_t> outputs;
  for (size_t k = 0; k < call.fields.size(); ++k) {
    if (call.is_output(k)) outputs.push_back(k);
  }
  const size_t i = any_slot(call, input);
  const size_t j = outputs[input.between(0, outputs.size() - 1)];
  const auto filled = [&](size_t k) {
    const std::optional<Field>& field = call.fields[k];
    return field && !field->before.empty();
  };
  if (!filled(i)) return false;
  DLTensor& tensor = arguments.tensors[i];
  switch (input.between(0, 15)) {
    case 0: tensor.data = nullptr; return true;
    case 1: tensor.device.device_type = kDLCUDA; return true;
    case 2: tensor.dtype.lanes = 2; return true;
    case 3: tensor.ndim = -1; return true;
    case 4: tensor.byte_offset += tensor.dtype.bits > 8 ? 1 : 0; return tensor.dtype.bits > 8;
    case 5: workspace.resize(1), workspace_data = tensor.data; return true;
    case 6:
      if (i == j || !filled(j)) return false;
      arguments.tensors[j].data = tensor.data,
      arguments.tensors[j].byte_offset = tensor.byte_offset;
      return true;
    default: return false;
  }
}

void spoil_and_run(Recording call, Input& input) {
  size_t options_size = call.options.size();
  size_t tensors_size = (1 + call.fields.size()) * sizeof(void*);
  const size_t whole_size = tensors_size;
  const auto odd_size = [&](size_t whole) {
    return input.between(0, 1) != 0 ? static_cast<size_t>(odd_integer(input))
                                    : 8 * input.between(0, whole / 8 + 4);
  };
  for (size_t left = input.between(0, 3); left > 0; --left) {
    std::optional<Field>& field = call.fields[any_slot(call, input)];
    switch (input.between(0, 9)) {
      case 0:
      case 1: spoil_options(*call.op, call.options, input); break;
      case 2: options_size = odd_size(call.options.size()); break;
      case 3: tensors_size = odd_size(whole_size); break;
      case 4: field = call.fields[any_slot(call, input)]; break;
      case 5:
        if (field && !field->shape.empty()) {
          const int64_t from = field->shape[input.between(0, field->shape.size() - 1)];
          resize_everywhere(call, from, odd_integer(input));
        }
        break;
      default:
        if (field) spoil_field(*field, input);
    }
  }
  call.options = with_struct_size(call.options, options_size);
  void* made = nullptr;
  const cull_status created = call.op->create(context, call.options.data(), &made);
  const Handle handle(made, call.op->destroy);
  require((created == CULL_OK) == (made != nullptr) && created != CULL_INTERNAL_ERROR,
          cull_last_error());
  if (created != CULL_OK) return;

  bool fits = true;
  for (std::optional<Field>& field : call.fields) fits &= !field || refit(*field);
  Arguments arguments(call);
  Bytes workspace(input.between(0, 2));
  void* workspace_data = workspace.data();
  const bool must_fail = fits && tensors_size >= whole_size &&
                         spoil_addresses(call, arguments, workspace, workspace_data, input);
  const Bytes words = with_struct_size(arguments.words, tensors_size);
  size_t bytes = 0;
  int32_t rank = 0;
  int64_t shape[CULL_MAX_AXES];
  const cull_status sized = call.op->workspace_size(made, words.data(), &bytes);
  require(sized != CULL_INTERNAL_ERROR, cull_last_error());
  require(call.op->output_shape == nullptr ||
              call.op->output_shape(made, words.data(), &rank, shape) == sized,
          "the queries disagree");
  if (!fits) return;

  const cull_status status =
      call.op->run(made, words.data(), workspace_data, workspace.size(), nullptr);
  require(status != CULL_INTERNAL_ERROR && status != CULL_OUT_OF_MEMORY, cull_last_error());
  if (status == CULL_OK) {
    require(sized == CULL_OK && !must_fail, "a bad call was accepted");
    return require_dense_twin_agrees(call, made, tensors_size);
  }
  for (const std::optional<Field>& field : call.fields)
    require(!field || field->before == field->after, "a refused call wrote");
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** argv) {
  std::string cpu = "cpu";
  char* arguments[] = {(*argv)[0], cpu.data()};
  open_device(2, arguments);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const size_t half = size / 2;
  Input input{{std::hash<std::string_view>{}({reinterpret_cast<const char*>(data), half})}};
  tape = {data, half};
  std::vector<Recording> calls = record_random_case(input.random, kMostInRow);
  tape = {data + half, size - half};
  if (!calls.empty()) spoil_and_run(std::move(calls[input.between(0, calls.size() - 1)]), input);
  return 0;
}
