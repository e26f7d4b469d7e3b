// A block is some rows of some slices of a bundle. Its dense form has them in the input's layout.
#pragma once

#include <array>

#include "pool/cpu/lines.h"

namespace cull::pool {

class Block {
 public:
  Block(const Problem& problem, Plane plane, const Bundle& bundle, Range<int64_t> slices,
        Range<int64_t> rows);
  // All of the bundle's input planes.
  Block(const Problem& problem, const Bundle& bundle);

  [[nodiscard]] int64_t size() const;
  [[nodiscard]] bool is_one_run() const { return size() == axes_[0].size && has_dense_runs(); }

  void clear() const;
  // The dense form holds the type that the elements are computed in.
  void read(Isa isa, void* dense) const;
  void write(Isa isa, const void* dense) const;

 private:
  struct Extent {
    int64_t size, stride;
  };

  [[nodiscard]] bool has_dense_runs() const { return axes_[0].stride == size_of(dtype_); }

  // Calls visit(a run along the innermost axis, its place in the dense form).
  template <class Visit>
  void for_each_run(const Visit& visit) const;

  char* data_;
  Dtype dtype_;
  std::array<Extent, 1 + kSpatialAxes> axes_;  // from the innermost, and joined where they can be
};

}  // namespace cull::pool
