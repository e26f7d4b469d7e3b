// The order in which a thread visits lines of windows, and their geometry. It is compiled once, and
// leaves the arithmetic to a class for each type and SIMD target.
//
// Windows are folded in two steps: down the rows and slices that a line shares, into a state for
// each column, and then across. Short lines go through each step in batches. If their rows follow
// on in memory, a whole sheet of them first becomes states in one long loop. Small windows of many
// channels that share few columns go through both steps at once.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "pool/cpu/tiling.h"

namespace cull::pool {

// Some rows of windows in one slice of each of some bundles.
struct Batch {
  Bundle first;
  int64_t bundles, slice, first_row;
  Window<int64_t> slices;
  std::vector<Window<int64_t>> rows;

  [[nodiscard]] int64_t lines() const { return bundles * std::ssize(rows); }
};

// Input rows to fold down into states.
struct Descent {
  struct Row {
    const char* elements;
    int64_t position;  // of its first column
  };
  // The next few rows, which are all or a part of one line's.
  struct Group {
    int64_t rows, state;
    bool resumes;  // an earlier group has begun these states
  };

  const Row* rows;
  std::span<const Group> groups;
  // A row is runs of neighbouring elements. A lone run may be read as a whole vector.
  int64_t runs, run_length, run_stride;
  bool is_sheet;
};

// The taps of a window that a line's states hold.
struct Taps {
  int64_t state, count;
};

// Asks a little at a time for memory that is needed soon, while other work goes on.
struct Lookahead {
  const char* next = nullptr;
  int64_t lines = 0;  // of the cache, in a step

  void step() {
    for (int64_t i = 0; i < lines; ++i, next += kCacheLine) {
      __builtin_prefetch(next, 0, 2);
    }
  }
};

class LineWalk {
 public:
  LineWalk(const Problem& problem, const Tiling& tiling);
  LineWalk(const LineWalk&) = delete;
  LineWalk& operator=(const LineWalk&) = delete;
  virtual ~LineWalk();

  void run(int64_t task, int64_t end);

 protected:
  enum class Output : uint8_t { kValues, kIndices };

  // The states that a loop in whole vectors may pass the end of its array by.
  static constexpr int64_t kSlack = 2 * kVectorBytes;

  [[nodiscard]] int64_t results_in_line() const { return std::ssize(windows_) * channels_; }
  [[nodiscard]] int64_t sheet_state() const {
    return tiling_.lines_in_batch * tiling_.pitch + kSlack;
  }

  // Has `finish` fill the batch's part of an output.
  void write(Output output);
  // The slow way to both outputs, which copies the maxima and serves any numbering.
  void write_maxima(const std::function<int64_t(int64_t result)>& position_of) const;

  const Problem& problem_;
  const Tiling& tiling_;
  Batch batch_{};
  // The next batch's input, with a step for each line of a sheet and then for each line or each of
  // its `taps_`. Windows that are folded at once have a step each.
  Lookahead lookahead_;
  int64_t channels_ = 0;                  // of each line in the batch
  std::vector<Window<int64_t>> windows_;  // the tile's, along the width
  std::vector<Taps> taps_;                // of each of those, unless they slide

 private:
  static constexpr int64_t kMostGroups = 64, kRowsInGroup = 8;

  // Called when the windows or the count of channels have changed, before their first line.
  virtual void start_tile() = 0;
  virtual void fold_down(const Descent& descent) = 0;
  // Folds `count` columns of the sheet down into each line, from its state `first_state` on.
  virtual void fold_sheet(std::span<const Taps> rows, int64_t count, int64_t first_state) = 0;
  // Both steps for a line of `windows_`, given its rows from their first column.
  virtual void fold_at_once(std::span<const Descent::Row> rows, int64_t first_result) = 0;
  // Leaves the lines' results one after another. It resumes for windows that come in pieces.
  virtual void fold_across(bool resumes) = 0;
  // The same for lines of states anywhere. Says whether their windows are wide runs, as it needs.
  virtual bool fold_runs(const void* lines, int64_t pitch, bool resumes) = 0;
  virtual void write_results() = 0;
  // Turns that many results, from `first` on, into neighbouring elements.
  virtual void finish(Output output, int64_t first, int64_t count, char* elements) = 0;

  [[nodiscard]] Bundle bundle_at(int64_t place) const;
  [[nodiscard]] Line part_of(const Operand& output, int64_t bundle, int64_t row) const;

  void prepare(int64_t tile, int64_t channels);
  void list_taps(Range<int64_t> columns);
  void list_rows(int64_t first);
  void descend(Range<int64_t> columns, int64_t first_state);
  bool sum_in_place(Range<int64_t> columns, bool resumes);
  bool descend_as_sheet(int64_t first_state);
  void pool_at_once();
  void look_ahead(int64_t steps);
  void pool_batch();

  int64_t tile_ = -1, first_window_ = 0;
  Range<int64_t> reach_{}, row_reach_{};  // the columns and rows of the batch's windows
  std::vector<Taps> row_taps_;            // in the sheet
  Spare spare_;
};

using MakePooler = std::unique_ptr<LineWalk> (*)(const Problem&, const Tiling&);

}  // namespace cull::pool
