// A problem's tensors as a source and a sink of entries.
//
// On short rows, addressing and branching on types would take longer than sorting. So the usual
// case is compiled apart, as kPlain: integer indices, no valid lengths, and offsets within a line
// of rows that fit in 32 bits. Its elements are as wide as its keys, but that 16-bit keys serve
// bytes too.
#pragma once

#include <cstdlib>
#include <type_traits>

#include "sort/cuda/encoder.cuh"
#include "sort/cuda/keyed_index.cuh"
#include "sort/sort.h"

namespace cull::sort {

inline int element_bytes(const Problem& problem) { return size_of(problem.operands[kInput].dtype); }

// Whether neighbouring rows are closer in memory than neighbouring elements.
inline bool runs_across(const Problem& problem, Operand operand) {
  return problem.rows > 1 && std::abs(problem.row_axes[0].stride[operand]) <
                                 std::abs(problem.operands[operand].stride[0]);
}

inline Layout layout_of(const Problem& problem) {
  return {problem.row_axes[0].size.value(), runs_across(problem, kInput),
          runs_across(problem, kValues) || runs_across(problem, kIndices)};
}

inline bool is_plain(const Problem& problem) {
  const auto fits = [&](Operand operand, int64_t length) {
    const int64_t span =
        std::abs(problem.row_axes[0].stride[operand]) * problem.row_axes[0].size.value() +
        std::abs(problem.operands[operand].stride[0]) * length;
    return span <= INT32_MAX;
  };
  const View& indices = problem.operands[kIndices];
  return !problem.operands[kValidCounts] && !(indices && is_float(indices.dtype)) &&
         fits(kInput, problem.length) && fits(kValues, problem.k) && fits(kIndices, problem.k);
}

// One tensor's part of a row.
template <Operand kOperand, bool kPlain>
struct Cursor {
  using Offset = std::conditional_t<kPlain, int32_t, int64_t>;

  char* first_row;
  Offset offset;

  __device__ static Cursor of(const Problem& problem, uint32_t row) {
    return {problem.row_of(kOperand, row).data, 0};
  }

  __device__ Cursor later(const Problem& problem, uint32_t n) const {
    return {first_row, offset + Offset(n) * Offset(problem.row_axes[0].stride[kOperand])};
  }

  __device__ View at(const Problem& problem, uint32_t i) const {
    const View& tensor = problem.operands[kOperand];
    return {first_row + (offset + Offset(i) * Offset(tensor.stride[0])), {}, tensor.dtype};
  }
};

template <class K, bool kPlain>
struct TensorSource {
  using Key = K;
  using Bits = KeyOf<Key>;
  static constexpr bool kInIndexOrder = true;

  struct Row {
    Cursor<kInput, kPlain> input;
    Cursor<kValidCounts, kPlain> valid_counts;
    uint32_t valid_length;
  };

  Problem problem;
  Codec<Bits> codec{problem.operands[kInput].dtype, problem.descending};
  Encoder<Bits> encode{codec, problem.operands[kInput].dtype};

  [[nodiscard]] bool roomy() const { return codec.roomy() && !problem.operands[kValidCounts]; }
  [[nodiscard]] int key_bits() const { return 8 * codec.bytes(); }

  __device__ Row row(uint32_t r) const {
    return with_length(
        {Cursor<kInput, kPlain>::of(problem, r), Cursor<kValidCounts, kPlain>::of(problem, r)});
  }

  __device__ Row later(const Row& row, uint32_t n) const {
    return with_length({row.input.later(problem, n), row.valid_counts.later(problem, n)});
  }

  __device__ Bits fetch(const Row& row, uint32_t i) const {
    return bits_of(row.input.at(problem, i));
  }

  // With the greatest key, the elements past the valid length stay where they are.
  __device__ KeyedIndex<Key> entry(const Row& row, Bits bits, uint32_t i) const {
    if (kPlain) return make_entry<Key>(encode(bits), i);
    return make_entry<Key>(i < row.valid_length ? codec.encode(bits) : codec.all_bits(), i);
  }

  __device__ int bytes() const {
    return sizeof(Key) == 8 || (kPlain && sizeof(Key) == 4) ? sizeof(Key) : codec.bytes();
  }

  __device__ Bits bits_of(const View& element) const {
    if (bytes() == sizeof(Key)) return element.at<Key>(0);
    return bytes() == 2 ? element.at<uint16_t>(0) : element.at<uint8_t>(0);
  }

  __device__ Row with_length(Row row) const {
    if (!kPlain) row.valid_length = problem.valid_length(row.valid_counts.at(problem, 0));
    return row;
  }
};

template <class Key, bool kPlain>
struct TensorSink {
  struct Row {
    Cursor<kInput, kPlain> input;
    Cursor<kValues, kPlain> values;
    Cursor<kIndices, kPlain> indices;
  };

  TensorSource<Key, kPlain> source;
  bool has_values = static_cast<bool>(source.problem.operands[kValues]);
  bool has_indices = static_cast<bool>(source.problem.operands[kIndices]);

  __device__ Row row(uint32_t r) const {
    const Problem& problem = source.problem;
    return {Cursor<kInput, kPlain>::of(problem, r), Cursor<kValues, kPlain>::of(problem, r),
            Cursor<kIndices, kPlain>::of(problem, r)};
  }

  __device__ Row later(const Row& row, uint32_t n) const {
    const Problem& problem = source.problem;
    return {row.input.later(problem, n), row.values.later(problem, n),
            row.indices.later(problem, n)};
  }

  __device__ void store(const Row& row, uint32_t rank, KeyedIndex<Key> entry) const {
    const Problem& problem = source.problem;
    if (has_indices) {
      const View index = row.indices.at(problem, rank);
      if (kPlain && index.dtype != Dtype::kInt64) {
        index.at<int32_t>(0) = index_of(entry);
      } else if (kPlain) {
        index.at<int64_t>(0) = index_of(entry);
      } else {
        index(0).set_index(index_of(entry));
      }
    }
    if (!has_values) return;
    auto bits = source.codec.decode(key_of(entry));
    if (!source.codec.decodes(key_of(entry))) {
      bits = source.bits_of(row.input.at(problem, index_of(entry)));
    }
    const View value = row.values.at(problem, rank);
    if (source.bytes() == sizeof(Key)) {
      value.at<Key>(0) = bits;
    } else if (source.bytes() == 2) {
      value.at<uint16_t>(0) = bits;
    } else {
      value.at<uint8_t>(0) = bits;
    }
  }
};

}  // namespace cull::sort
