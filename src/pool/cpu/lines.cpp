#include "pool/cpu/lines.h"

#include <cstring>

namespace cull::pool {
namespace {

// Calls copy(an address in the line, its place in the dense form, bytes).
template <class Copy>
void for_each_run(const Line line, int bytes, const Copy& copy) {
  if (line.channels > 1 && line.channel_stride == bytes) {
    const int64_t run = line.channels * bytes;
    for (int64_t column = 0; column < line.columns; ++column) {
      copy(line.data + column * line.column_stride, column * run, run);
    }
    return;
  }
  with_bits_of(bits_dtype(bytes), [&]<class Bits>(Bits) {
    for (int64_t channel = 0; channel < line.channels; ++channel) {
      char* const first = line.data + channel * line.channel_stride;
      for (int64_t column = 0; column < line.columns; ++column) {
        copy(first + column * line.column_stride, (column * line.channels + channel) * sizeof(Bits),
             sizeof(Bits));
      }
    }
  });
}

}  // namespace

Bundles Bundles::evenly(const Problem& problem, int64_t parts) {
  const int64_t unit = problem.channels_last ? kCacheLine / size_of(problem.dtype) : 1;
  return {problem, ceil_div(problem.channels, parts * unit) * unit};
}

Bundles Bundles::for_threads(const CpuDevice& cpu, const Problem& problem, int64_t most_channels) {
  const int64_t threads = busy_threads(cpu, problem);
  return evenly(problem, std::max(ceil_div(problem.channels, most_channels),
                                  ceil_div(threads, problem.batch)));
}

char* Spare::room_for(int64_t bytes) {
  if (bytes > std::ssize(bytes_)) bytes_.resize(bytes);
  return bytes_.data();
}

void Line::gather(int element_bytes, char* dense) const {
  for_each_run(*this, element_bytes, [dense](const char* source, int64_t place, size_t bytes) {
    std::memcpy(dense + place, source, bytes);
  });
}

void Line::scatter(int element_bytes, const char* dense) const {
  for_each_run(*this, element_bytes, [dense](char* target, int64_t place, size_t bytes) {
    std::memcpy(target, dense + place, bytes);
  });
}

}  // namespace cull::pool
