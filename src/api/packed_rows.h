// Checks TVM's [B, N, K] rows.
#pragma once

#include "api/segment_limits.h"
#include "dialects/tvm.h"

namespace cull::dialects {

inline void check_column(const Tensor& data, const char* option, int64_t first, int64_t count = 1) {
  if (first > data.shape()[2] - count) {
    fail(CULL_INVALID_ARGUMENT, option, ": expected ", count, count == 1 ? " column" : " columns",
         " of data, whose shape is ", to_string(data.shape()), ", got ", first);
  }
}

// One image may lack its batch axis.
inline PackedRows packed_rows(Tensor& data, int32_t score_index, int32_t id_index) {
  if (const Shape rows = data.shape(); rows.size() == 2) data.adopt({1, rows[0], rows[1]});
  data.expect_rank(3, "[B, N, K]");
  const Shape shape = data.shape();
  check_segment_limits(data, shape[0], 1, shape[1]);
  if (shape[2] > INT32_MAX) {
    fail(CULL_UNSUPPORTED, "data: expected under 2^31 columns, got shape ", to_string(shape));
  }
  check_column(data, "score_index", score_index);
  check_column(data, "id_index", id_index);
  return {.data = {},
          .images = static_cast<int32_t>(shape[0]),
          .rows = static_cast<int32_t>(shape[1]),
          .columns = static_cast<int32_t>(shape[2]),
          .score_index = score_index,
          .id_index = id_index};
}

}  // namespace cull::dialects
