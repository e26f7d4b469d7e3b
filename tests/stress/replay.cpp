#include "stress/replay.h"

#include <algorithm>
#include <cstring>

namespace {

constexpr size_t kAlignment = 256;
constexpr char kGap = 0x33;

// Enough to find the call again among a seed's.
std::string shapes_of(const Recording& call) {
  std::string text;
  for (size_t i = 0; i < call.fields.size(); ++i) {
    const std::optional<Field>& field = call.fields[i];
    if (!field) continue;
    text.append("\n").append(call.op->slots[i].name).append(":");
    for (const int64_t size : field->shape) text.append(" ").append(std::to_string(size));
  }
  return text;
}

}  // namespace

Handle create_operator(const cull_context* context, const Recording& call) {
  void* handle = nullptr;
  require_ok(call.op->create(context, call.options.data(), &handle));
  return {handle, call.op->destroy};
}

Replayer::Replayer(const cull_context* context, DLDevice device)
    : context_(context), device_(device) {
  require_ok(cull_stream_create(context, &stream));
}

Replayer::~Replayer() {
  cull_buffer_destroy(context_, memory_.data);
  cull_buffer_destroy(context_, workspace_.data);
  cull_stream_destroy(context_, stream);
}

void Replayer::reserve(Buffer& buffer, size_t bytes) {
  if (bytes <= buffer.bytes) return;
  require_ok(cull_buffer_destroy(context_, buffer.data));
  buffer.bytes = 2 * bytes;
  require_ok(cull_buffer_create(context_, CULL_MEMORY_DEVICE, buffer.bytes, &buffer.data));
}

void Replayer::load(const Recording& call, const void* handle) {
  call_ = &call;
  handle_ = handle;
  image_.assign(kAlignment, kGap);
  starts_.clear();
  for (const std::optional<Field>& field : call.fields) {
    starts_.push_back(image_.size());
    if (field) image_.insert(image_.end(), field->before.begin(), field->before.end());
    image_.resize((image_.size() / kAlignment + 2) * kAlignment, kGap);
  }
  reserve(memory_, image_.size());
  require_ok(cull_buffer_copy(context_, memory_.data, image_.data(), image_.size(), stream));
  require_ok(cull_stream_wait(context_, stream));

  tensors_.resize(call.fields.size());
  arguments_.assign(1 + call.fields.size(), 0);
  arguments_[0] = arguments_.size() * sizeof(uintptr_t);
  for (size_t i = 0; i < call.fields.size(); ++i) {
    const std::optional<Field>& field = call.fields[i];
    if (!field) continue;
    tensors_[i] = field->at(static_cast<char*>(memory_.data) + starts_[i], device_);
    arguments_[1 + i] = reinterpret_cast<uintptr_t>(&tensors_[i]);
  }
  require_ok(call.op->workspace_size(handle, arguments_.data(), &workspace_bytes));
  reserve(workspace_, workspace_bytes);
}

cull_status Replayer::run_with(void* workspace, size_t bytes) const {
  return call_->op->run(handle_, arguments_.data(), workspace, bytes, stream);
}

void Replayer::require_contents(Bytes Field::* expected) {
  require_ok(cull_buffer_copy(context_, image_.data(), memory_.data, image_.size(), stream));
  require_ok(cull_stream_wait(context_, stream));
  for (size_t i = 0; i < call_->fields.size(); ++i) {
    const std::optional<Field>& field = call_->fields[i];
    if (!field) continue;
    const Bytes& wanted = (*field).*expected;
    char* const got = &image_[starts_[i]];
    const bool same = std::ranges::equal(wanted, std::span(got, wanted.size()));
    for (size_t at = 0; !same && at < wanted.size(); at += field->element_bytes()) {
      if (call_->is_output(i) && call_->agree(field->dtype, got + at, &wanted[at])) continue;
      if (std::memcmp(got + at, &wanted[at], field->element_bytes()) == 0) continue;
      require(false, std::string(call_->op->name) + ": " + call_->op->slots[i].name +
                         " differs at byte " + std::to_string(at) + shapes_of(*call_));
    }
    std::fill_n(got, wanted.size(), kGap);
  }
  require(std::ranges::count(image_, kGap) == std::ssize(image_),
          std::string(call_->op->name) + " wrote outside its tensors");
}
