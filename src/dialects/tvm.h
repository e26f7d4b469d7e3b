// Checked problems of TVM's operators on packed rows, and the rules that both back ends share.
#pragma once

#include <optional>

#include "dialects/dialects.h"
#include "soft_nms/soft_nms.h"

namespace cull::dialects {

// Copies one value's bits to a tensor of its dtype, if there is one. A row of -1 gives -1.
CULL_HOST_DEVICE void copy_value(const View& data, int64_t image, int64_t row, int64_t column,
                                 const View& target, int64_t target_row, int64_t target_column) {
  if (!target) return;
  if (row < 0) return target(image, target_row, target_column).set_real(-1.0F);
  target(image, target_row, target_column).copy_float(data(image, row, column));
}

struct PackedRows {
  View data;
  int32_t images = 0;
  int32_t rows = 0;
  int32_t columns = 0;
  int32_t score_index = 0;
  int32_t id_index = -1;

  CULL_HOST_DEVICE void copy_row(int64_t image, int64_t row, const View& target,
                                 int64_t slot) const {
    for (int32_t column = 0; target && column < columns; ++column) {
      copy_value(data, image, row, column, target, slot, column);
    }
  }
};

struct TvmFilter : PackedRows {
  double threshold = 0;
  View live_threshold;
  View out_data, out_indices, counts;

  // The threshold rounded as the scores are, after which comparing in float64 changes nothing.
  [[nodiscard]] CULL_HOST_DEVICE double rounded_threshold() const {
    const double given = live_threshold ? live_threshold.real<double>(0) : threshold;
    return data.dtype == Dtype::kFloat64 ? given : static_cast<float>(given);
  }

  [[nodiscard]] CULL_HOST_DEVICE bool passes(int64_t image, int64_t row, double rounded) const {
    const bool has_class = id_index < 0 || data.real<double>(image, row, id_index) >= 0;
    return has_class & (data.real<double>(image, row, score_index) > rounded);
  }

  // The row is -1 for an unused slot.
  CULL_HOST_DEVICE void write(int64_t image, int64_t slot, int64_t row) const {
    copy_row(image, row, out_data, slot);
    if (out_indices) out_indices(image, slot).set_integer(row);
  }
};

struct TvmNms : PackedRows {
  nms::Segments segments;
  int32_t coord_start = 0;
  // In the soft mode: the kept rows' scores by image and slot, and any cap that is in a tensor.
  View decayed, soft_max_output;
  View indices;
  View out_indices, out_data, out_boxes, out_scores, out_classes, counts;

  // A slot past the cap is the same whatever is kept.
  [[nodiscard]] CULL_HOST_DEVICE bool reads_kept(int32_t slot, const nms::Kept& kept) const {
    return slot <= kept.pitch || segments.wants_ranks;
  }

  // Writes one slot of every output, and gives the row that it holds, or -1. `kept` may have ranks,
  // which then place the rows.
  CULL_HOST_DEVICE int32_t write(int64_t image, int32_t slot, const nms::Kept& kept) const {
    const View& valid_counts = segments.problem.valid_counts;
    const bool passes_all = segments.given_iou_threshold() <= 0;
    const int32_t valid = valid_counts ? valid_counts(image).count(rows) : rows;
    int32_t count = passes_all ? valid : reads_kept(slot, kept) ? kept.counts[image] : 0;
    if (decayed) count = lesser(count, soft_cap());
    if (slot == 0) counts.at<int32_t>(image) = count;
    if (slot >= rows) return -1;

    const int64_t first = image * kept.pitch;
    int32_t row = slot >= count ? -1 : passes_all ? slot : kept.indices[first + slot];
    if (out_indices) {
      out_indices(image, slot)
          .set_integer(row >= 0 && indices ? indices(image, row).integer() : row);
    }
    if (segments.wants_ranks && !passes_all) {
      const int32_t found = find_rank(kept.ranks + first, count, slot);
      row = found < 0 ? -1 : kept.indices[first + found];
    }
    copy_row(image, row, out_data, slot);
    for (int i = 0; i < 4; ++i) copy_value(data, image, row, coord_start + i, out_boxes, slot, i);
    copy_value(data, image, row, score_index, out_scores, slot, 0);
    if (decayed && row >= 0) {
      const auto score = decayed.real<double>(image, slot);
      if (out_data) out_data(image, slot, score_index).set_real(score);
      if (out_scores) out_scores(image, slot).set_real(score);
    }
    if (id_index >= 0 || row < 0) {
      copy_value(data, image, row, id_index, out_classes, slot, 0);
    } else if (out_classes) {
      out_classes(image, slot).set_real(0.0F);
    }
    return row;
  }

  // For the soft mode's top_k: flags the row in one slot of `best`, counted over all images.
  CULL_HOST_DEVICE void mark(const nms::Kept& best, int64_t item, uint8_t* in_top_k) const {
    const int64_t image = item / best.pitch;
    if (item % best.pitch < best.counts[image]) in_top_k[image * rows + best.indices[item]] = 1;
  }

 private:
  [[nodiscard]] CULL_HOST_DEVICE int32_t soft_cap() const {
    const int32_t cap = soft_max_output ? soft_max_output().count(rows) : 0;
    return cap > 0 ? cap : rows;
  }

  // The place of `rank` among rising ranks, or -1.
  static CULL_HOST_DEVICE int32_t find_rank(const int32_t* ranks, int32_t count, int32_t rank) {
    if (count == 0 || ranks[count - 1] < rank) return -1;
    int32_t low = 0;
    for (int32_t high = count - 1; low < high;) {
      const int32_t middle = low + (high - low) / 2;
      if (ranks[middle] < rank) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return ranks[low] == rank ? low : -1;
  }
};

// TvmNms, or its soft mode. There, `segments` drop nothing and only list each image's top_k rows.
struct TvmSuppression : TvmNms {
  std::optional<soft_nms::Problem> soft;

  [[nodiscard]] bool has_top_k() const { return segments.problem.max_candidates < rows; }

  // The soft problem, writing into a back end's memory. `in_top_k` has a flag for each row.
  [[nodiscard]] soft_nms::Problem soft_into(const nms::Kept& kept, double* scores,
                                            uint8_t* in_top_k) const {
    soft_nms::Problem made = *soft;  // NOLINT(bugprone-unchecked-optional-access)
    made.boxes.indices = view_of(kept.indices, kept.pitch, 1);
    made.boxes.counts = view_of(kept.counts, 1);
    made.boxes.valid_mask = view_of(in_top_k, rows, 1);
    made.out_scores = view_of(scores, kept.pitch, 1);
    return made;
  }
};

// The back ends take problems with at least one image.
void run_cpu(const Device& device, const TvmFilter& filter);
void run_cpu(const Device& device, const TvmSuppression& problem);

size_t cuda_workspace_size(const Device& device, const TvmFilter& filter);
size_t cuda_workspace_size(const Device& device, const TvmSuppression& problem);
void run_cuda(const Device& device, const TvmFilter& filter, Workspace workspace, void* stream);
void run_cuda(const Device& device, const TvmSuppression& problem, Workspace workspace,
              void* stream);

}  // namespace cull::dialects
