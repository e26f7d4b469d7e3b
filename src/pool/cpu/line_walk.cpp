#include "pool/cpu/line_walk.h"

#include <algorithm>
#include <array>
#include <utility>

namespace cull::pool {
namespace {

// The end of a window's inputs.
int64_t end_of(const Axis<int64_t>& axis, const Window<int64_t>& window) {
  return window.first + (window.taps - 1) * axis.dilation() + 1;
}

}  // namespace

LineWalk::LineWalk(const Problem& problem, const Tiling& tiling)
    : problem_(problem), tiling_(tiling) {}

LineWalk::~LineWalk() = default;

void LineWalk::run(int64_t task, int64_t end) {
  const Axis<int64_t>& depth = problem_.axes[kDepth];
  for (; task < end; ++task) {
    int64_t tile = task;
    const int64_t first_row = take_digit(tile, tiling_.row_batches) * tiling_.rows_in_batch;
    batch_.slice = take_digit(tile, depth.by_output);
    batch_.slices = depth.window(batch_.slice);
    const int64_t place = take_digit(tile, tiling_.series_batches) * tiling_.bundles_in_batch;
    batch_.first = tiling_.bundles[take_digit(tile, tiling_.all_series) * tiling_.series + place];
    batch_.bundles = std::min(tiling_.bundles_in_batch, tiling_.series - place);
    const bool is_new = tile != tile_ || batch_.first.channels != channels_;
    if (is_new) prepare(tile, batch_.first.channels);
    if (is_new || first_row != batch_.first_row) list_rows(first_row);
    tiling_.at_once ? pool_at_once() : pool_batch();
  }
}

Bundle LineWalk::bundle_at(int64_t place) const {
  Bundle bundle = batch_.first;
  (bundle.channels == problem_.channels ? bundle.item : bundle.channel) += place;
  return bundle;
}

Line LineWalk::part_of(const Operand& output, int64_t bundle, int64_t row) const {
  return {output, bundle_at(bundle), batch_.slice, batch_.first_row + row,
          Range<int64_t>{first_window_, first_window_ + std::ssize(windows_)}};
}

void LineWalk::prepare(int64_t tile, int64_t channels) {
  const Axis<int64_t>& width = problem_.axes[kWidth];
  tile_ = tile;
  channels_ = channels;
  first_window_ = tile * tiling_.windows;
  windows_.resize(std::min(tiling_.windows, width.output() - first_window_));
  reach_ = {width.input(), 0};
  for (size_t i = 0; i < windows_.size(); ++i) {
    const Window<int64_t> window = windows_[i] = width.window(first_window_ + i);
    reach_.first = std::min(reach_.first, window.first);
    reach_.end = std::max(reach_.end, end_of(width, window));
  }
  if (!tiling_.slides) list_taps(reach_);
  start_tile();
}

void LineWalk::list_taps(Range<int64_t> columns) {
  const Axis<int64_t>& width = problem_.axes[kWidth];
  taps_.clear();
  for (const Window<int64_t>& window : windows_) {
    const int64_t first = width.taps_within(std::max<int64_t>(columns.first - window.first, 0));
    const int64_t end = std::min(window.taps, width.taps_within(columns.end - window.first));
    const int64_t column = window.first + first * width.dilation() - columns.first;
    taps_.push_back(first < end ? Taps{column * channels_, end - first} : Taps{});
  }
}

void LineWalk::list_rows(int64_t first) {
  const Axis<int64_t>& height = problem_.axes[kHeight];
  batch_.first_row = first;
  batch_.rows.resize(std::min(tiling_.rows_in_batch, height.output() - first));
  row_reach_ = {tiling_.bundles_in_batch > 1 ? 0 : height.input(),
                tiling_.bundles_in_batch > 1 ? height.input() : 0};
  for (Window<int64_t>& window : batch_.rows) {
    window = height.window(first++);
    row_reach_ = {std::min(row_reach_.first, window.first),
                  std::max(row_reach_.end, end_of(height, window))};
  }
  if (tiling_.sheet == 0) return;
  row_taps_.clear();
  for (const Window<int64_t>& window : batch_.rows) {
    const int64_t row_start = (window.first - row_reach_.first) * problem_.axes[kWidth].input();
    row_taps_.push_back({sheet_state() + row_start + reach_.first, window.taps});
  }
}

// Where batches follow each other in memory, the next starts at the end of this one's last row.
void LineWalk::look_ahead(int64_t steps) {
  const auto& [depth, height, width] = problem_.axes;
  const Line row(problem_.full, bundle_at(batch_.bundles - 1), end_of(depth, batch_.slices) - 1,
                 row_reach_.end - 1, {0, width.input()});
  const int64_t row_bytes = row.size() * size_of(problem_.dtype);
  const bool follows = tiling_.readable_end != nullptr && tiling_.per_row == 1 &&
                       row.is_dense(size_of(problem_.dtype)) && height.stride() <= height.span();
  const int64_t rows = std::min(std::ssize(batch_.rows) * height.stride(), height.input());
  // A longer burst would hold up the work, and push its input out of the cache. A window that is
  // folded at once reads as much itself.
  const int64_t most_lines = tiling_.at_once ? 256 : 64;
  const int64_t lines = ceil_div(batch_.bundles * rows * row_bytes, steps * kCacheLine);
  lookahead_ = {row.data + row_bytes, follows && lines <= most_lines ? lines : 0};
}

void LineWalk::pool_at_once() {
  const auto& [depth, height, width] = problem_.axes;
  std::array<Descent::Row, kMostRowsAtOnce> rows;
  look_ahead(batch_.lines() * std::ssize(windows_));
  int64_t result = 0;
  for (int64_t place = 0; place < batch_.bundles; ++place) {
    const Bundle bundle = bundle_at(place);
    for (const Window<int64_t>& window : batch_.rows) {
      size_t count = 0;
      for (int64_t z = 0; z < batch_.slices.taps; ++z) {
        const int64_t slice = batch_.slices.first + z * depth.dilation();
        for (int64_t y = 0; y < window.taps; ++y) {
          const int64_t row = window.first + y * height.dilation();
          rows[count++] = {problem_.full.at(bundle.item, bundle.channel, slice, row),
                           problem_.position(slice, row, 0)};
        }
      }
      fold_at_once({rows.data(), count}, result);
      result += results_in_line();
    }
  }
  write_results();
}

void LineWalk::pool_batch() {
  const Axis<int64_t>& width = problem_.axes[kWidth];
  const int64_t padding =
      tiling_.slides ? reach_.first - (first_window_ * width.stride() - width.pad_begin) : 0;
  const int64_t steps_across = tiling_.slides ? 1 : std::ssize(taps_);
  look_ahead(batch_.lines() * (steps_across + (tiling_.sheet > 0 ? 1 : 0)));
  // Windows too wide for the states go through them in pieces.
  const bool in_pieces = reach_.end - reach_.first > tiling_.most_columns;
  for (int64_t left = reach_.first; left < reach_.end; left += tiling_.most_columns) {
    const Range<int64_t> columns{left, std::min(left + tiling_.most_columns, reach_.end)};
    if (in_pieces) list_taps(columns);
    if (sum_in_place(columns, left > reach_.first)) continue;
    if (!descend_as_sheet(padding)) descend(columns, padding * channels_);
    fold_across(left > reach_.first);
  }
  write_results();
}

// Lone rows of floats are their own states. Like the next, this says whether it could.
bool LineWalk::sum_in_place(Range<int64_t> columns, bool resumes) {
  const auto& [depth, height, width] = problem_.axes;
  const Operand& full = problem_.full;
  const int bytes = size_of(problem_.dtype);
  if (!problem_.average || bytes < 4 || full.stride[kWidth] != bytes || channels_ > 1 ||
      tiling_.slides || depth.kernel * height.kernel > 1 || height.output() > 1) {
    return false;
  }
  const char* const first = full.at(batch_.first.item, batch_.first.channel, batch_.slices.first,
                                    batch_.rows[0].first, columns.first);
  const int64_t stride = problem_.channels == 1 ? full.batch_stride : full.channel_stride;
  lookahead_ = {};
  return fold_runs(first, stride / bytes, resumes);
}

bool LineWalk::descend_as_sheet(int64_t first_state) {
  const auto& [depth, height, width] = problem_.axes;
  const int64_t size = batch_.bundles * (row_reach_.end - row_reach_.first) * width.input();
  if (size > tiling_.sheet || size * size_of(problem_.dtype) < kVectorBytes) return false;
  // Lines of one whole row each, without padding, are the sheet itself.
  const bool is_final = height.input() == 1 && height.output() == 1 && !tiling_.slides &&
                        reach_.first == 0 && tiling_.pitch == width.input();
  std::array<Descent::Row, kRowsInGroup> rows;
  for (int64_t done = 0; done < batch_.slices.taps; done += kRowsInGroup) {
    const Descent::Group group{std::min(kRowsInGroup, batch_.slices.taps - done),
                               is_final ? 0 : sheet_state(), done > 0};
    for (int64_t i = 0; i < group.rows; ++i) {
      const int64_t slice = batch_.slices.first + (done + i) * depth.dilation();
      rows[i] = {problem_.full.at(batch_.first.item, batch_.first.channel, slice, row_reach_.first),
                 problem_.position(slice, row_reach_.first, 0)};
    }
    fold_down({rows.data(), {&group, 1}, 1, size, 0, true});
  }
  if (!is_final) fold_sheet(row_taps_, reach_.end - reach_.first, first_state);
  return true;
}

void LineWalk::descend(Range<int64_t> columns, int64_t first_state) {
  const Operand full = problem_.full;  // copies, which the stores cannot alias
  const Axis<int64_t> depth = problem_.axes[kDepth], height = problem_.axes[kHeight];
  const int64_t width = problem_.axes[kWidth].input();
  const int bytes = size_of(problem_.dtype);

  Line form(full, batch_.first, 0, 0, columns);
  const bool dense = form.is_dense(bytes);
  const bool in_runs = !dense && form.has_runs(bytes, kVectorBytes);
  const bool is_short = form.size() * bytes < kVectorBytes;
  const int64_t copy_bytes = form.size() * bytes + kVectorBytes;
  const char* const readable_end = tiling_.readable_end;

  std::array<Descent::Row, kMostGroups * kRowsInGroup> rows;
  std::array<Descent::Group, kMostGroups> groups;
  Descent::Row* next = rows.data();
  size_t group_count = 0;
  const auto fold_listed = [&] {
    fold_down({rows.data(),
               {groups.data(), std::exchange(group_count, 0)},
               in_runs ? form.columns : 1,
               in_runs ? form.channels : form.size(),
               form.column_stride,
               false});
    next = rows.data();
  };
  // Folds at once a group with rows that had to be copied.
  const auto close_group = [&](Descent::Group group) {
    groups[group_count++] = group;
    const bool in_place = is_short ? dense && readable_end != nullptr &&
                                         readable_end - next[-1].elements >= kVectorBytes
                                   : dense || in_runs;
    if (!in_place) {
      char* copy = spare_.room_for(group.rows * copy_bytes);
      for (Descent::Row& row : std::span(next - group.rows, next)) {
        form.data = const_cast<char*>(std::exchange(row.elements, copy));
        form.gather(bytes, copy);
        copy += copy_bytes;
      }
    }
    if (!in_place || group_count == groups.size()) fold_listed();
  };

  const Window<int64_t> slices = batch_.slices;
  int64_t state = first_state;
  for (int64_t place = 0; place < batch_.bundles; ++place) {
    const Bundle bundle = bundle_at(place);
    const char* const plane = full.at(bundle.item, bundle.channel, 0, 0, columns.first);
    for (const Window<int64_t> window : batch_.rows) {
      Descent::Group group{0, state, false};
      for (int64_t z = 0; z < slices.taps; ++z) {
        const int64_t slice = slices.first + z * depth.dilation();
        for (int64_t y = 0; y < window.taps; ++y) {
          if (group.rows == kRowsInGroup) {
            close_group(group);
            group.rows = 0, group.resumes = true;
          }
          const int64_t row = window.first + y * height.dilation();
          *next++ = {plane + slice * full.stride[kDepth] + row * full.stride[kHeight],
                     (slice * height.input() + row) * width + columns.first};
          ++group.rows;
        }
      }
      close_group(group);
      state += tiling_.pitch;
    }
  }
  if (group_count > 0) fold_listed();
}

void LineWalk::write(Output output) {
  const Operand& operand = output == Output::kValues ? problem_.pooled : problem_.indices;
  const int bytes =
      output == Output::kValues ? size_of(problem_.dtype) : (problem_.int64_indices ? 8 : 4);
  const int64_t count = results_in_line();
  const int64_t rows = std::ssize(batch_.rows);
  const Line form = part_of(operand, 0, 0);
  const bool dense = form.is_dense(bytes);
  // How many lines follow on from each other.
  int64_t joined = 1;
  if (dense && (rows == 1 || operand.stride[kHeight] == count * bytes)) {
    const bool all =
        batch_.bundles > 1 && part_of(operand, 1, 0).data == form.data + rows * count * bytes;
    joined = all ? batch_.lines() : rows;
  }
  for (int64_t i = 0; i < batch_.lines(); i += joined) {
    const Line line = part_of(operand, i / rows, i % rows);
    const int64_t first = i * count;
    if (dense) {
      finish(output, first, joined * count, line.data);
    } else if (form.has_runs(bytes, 4 * kVectorBytes)) {
      for (int64_t column = 0; column < line.columns; ++column) {
        finish(output, first + column * channels_, channels_, line.at(column, 0));
      }
    } else {
      char* const elements = spare_.room_for(count * bytes);
      finish(output, first, count, elements);
      line.scatter(bytes, elements);
    }
  }
}

void LineWalk::write_maxima(const std::function<int64_t(int64_t)>& position_of) const {
  const Operand& full = problem_.full;
  const bool linear = problem_.has_linear_planes();
  const Dtype index_type = problem_.int64_indices ? Dtype::kInt64 : Dtype::kInt32;
  with_bits_of(problem_.dtype, [&]<class Bits>(Bits) {
    int64_t result = 0;
    for (int64_t line = 0, rows = std::ssize(batch_.rows); line < batch_.lines(); ++line) {
      const Bundle bundle = bundle_at(line / rows);
      const Line values = part_of(problem_.pooled, line / rows, line % rows);
      const Line indices = part_of(problem_.indices, line / rows, line % rows);
      for (int64_t column = 0; column < values.columns; ++column) {
        for (int64_t i = 0; i < channels_; ++i) {
          const int64_t item = bundle.item, channel = bundle.channel + i;
          const int64_t position = position_of(result++);
          element_at<Bits>(values.at(column, i)) = element_at<Bits>(
              full.at(item, channel) +
              (linear ? position * full.stride[kWidth] : problem_.weigh(position, full.stride)));
          Element{indices.at(column, i), index_type}.set_integer(
              problem_.first_index(item, channel) + problem_.index_in_plane(position));
        }
      }
    }
  });
}

}  // namespace cull::pool
