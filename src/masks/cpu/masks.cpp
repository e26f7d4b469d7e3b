// Masks on the CPU. The output is cleared, and then threads take bands of an image's rows and paint
// each box that meets one, so that a band's prototypes are widened once and stay in the cache.
#include "masks/masks.h"

#include <algorithm>
#include <vector>

#include "core/cpu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "masks/cpu/masks.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "core/cpu/runs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::masks::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int32_t kMixedAtOnce = 32;
using Tag = hn::CappedTag<float, kMixedAtOnce / 4>;
constexpr int32_t kLanes = hn::MaxLanes(Tag());

// Rows of one image's prototypes in float32, each as [E, padded columns], made when first wanted.
class PrototypeRows {
 public:
  explicit PrototypeRows(const Problem& problem)
      : problem_(problem), pitch_(problem.source_columns + kMixedAtOnce) {}

  [[nodiscard]] int64_t pitch() const { return pitch_; }

  void start_anew(int32_t image) {
    image_ = image;
    held_.clear();
  }

  const float* row(int32_t wanted) {
    const size_t slot = std::ranges::find(held_, wanted) - held_.begin();
    if (slot < held_.size()) return rows_[slot].data();
    held_.push_back(wanted);
    if (slot == rows_.size()) rows_.emplace_back(problem_.channels * pitch_);
    const ViewOf<4>& source = problem_.source;
    for (int32_t channel = 0; channel < problem_.channels; ++channel) {
      const float* values =
          simd::HWY_NAMESPACE::dense(source(image_, channel, wanted).address, source.dtype,
                                     source.stride[3], problem_.source_columns, spare_);
      std::copy_n(values, problem_.source_columns, &rows_[slot][channel * pitch_]);
    }
    return rows_[slot].data();
  }

 private:
  const Problem& problem_;
  const int64_t pitch_;
  int32_t image_ = 0;
  std::vector<int32_t> held_;
  std::vector<std::vector<float>> rows_;
  std::vector<float> spare_;
};

class Painter {
 public:
  explicit Painter(const Problem& problem) : problem_(problem), prototypes_(problem) {}

  void paint_band(int32_t image, int32_t first_row, int32_t end_row, const Placement* placements) {
    image_ = image;
    prototypes_.start_anew(image);
    for (mask_ = 0; mask_ < problem_.masks; ++mask_) {
      const auto& [x, y] = placements[mask_];
      const int32_t first = std::max(first_row, y.first);
      const int32_t end = std::min(end_row, y.end);
      if (first >= end || x.first >= x.end) continue;
      take_columns(x);
      for (int32_t row = first; row < end; ++row) paint_row(row, y.locate(row));
    }
  }

 private:
  // A row of cells, resampled to the pixels' columns.
  struct Line {
    int32_t row = -1;
    std::vector<float> values;
  };

  void take_columns(const Axis x) {
    first_column_ = x.first;
    width_ = x.end - x.first;
    const int32_t width = (width_ + kLanes - 1) / kLanes * kLanes;
    lows_.resize(width), highs_.resize(width), shares_.resize(width);
    int32_t* const HWY_RESTRICT lows = lows_.data();
    int32_t* const HWY_RESTRICT highs = highs_.data();
    float* const HWY_RESTRICT shares = shares_.data();
    for (int32_t i = 0; i < width; ++i) {
      const Between between = x.locate(lesser(x.first + i, x.end - 1));
      lows[i] = between.low, highs[i] = between.high, shares[i] = between.share;
    }
    first_cell_ = std::min(lows_.front(), lows_.back());
    last_cell_ = std::max(highs_.front(), highs_.back());
    cells_.resize(x.cells + kMixedAtOnce);
    upper_.row = lower_.row = -1;
    // Whole bytes of bits, with zeros on both sides of the box.
    pixels_.assign(ceil_div(first_column_ % 8 + width_, 8) * 8, 0);
    weights_.resize(problem_.channels);
    for (int32_t channel = 0; channel < problem_.channels; ++channel) {
      weights_[channel] = problem_.coefficients.real<float>(image_, mask_, channel);
    }
  }

  void mix(int32_t row) {
    const Tag tag;
    const float* const prototypes = prototypes_.row(row);
    for (int32_t cell = first_cell_; cell <= last_cell_; cell += 4 * kLanes) {
      hn::Vec<Tag> sums[4];
      for (auto& sum : sums) sum = hn::Zero(tag);
      for (int32_t channel = 0; channel < problem_.channels; ++channel) {
        const auto weight = hn::Set(tag, weights_[channel]);
        const float* const values = prototypes + channel * prototypes_.pitch() + cell;
        for (int64_t i = 0; i < 4; ++i) {
          sums[i] = hn::Add(sums[i], hn::Mul(weight, hn::LoadU(tag, values + i * kLanes)));
        }
      }
      for (int32_t i = 0; i < 4; ++i) hn::StoreU(sums[i], tag, &cells_[cell + i * kLanes]);
    }
  }

  void resample(int32_t row, Line& line) {
    if (problem_.pasted) {
      for (int32_t cell = first_cell_; cell <= last_cell_; ++cell) {
        cells_[cell] = problem_.bordered_cell(image_, mask_, row, cell);
      }
    } else {
      mix(row);
    }
    line.row = row;
    line.values.resize(lows_.size());
    blend_across(line.values.data());
  }

  // When cells are enlarged, a vector of pixels reads one vector of them.
  void blend_across(float* HWY_RESTRICT values) const {
    const Tag tag;
    const hn::RebindToSigned<Tag> whole;
    const float* const HWY_RESTRICT cells = cells_.data();
    const int32_t* const HWY_RESTRICT lows = lows_.data();
    const int32_t* const HWY_RESTRICT highs = highs_.data();
    const float* const HWY_RESTRICT shares = shares_.data();
    const size_t width = lows_.size();
    for (size_t first = 0; first < width; first += kLanes) {
      const size_t last = first + kLanes - 1;
      const int32_t lowest = std::min(lows[first], lows[last]);
      const bool are_near = std::max(highs[first], highs[last]) - lowest < kLanes;
      const auto read = [&](const int32_t* places) HWY_ATTR {
        const auto wanted = hn::LoadU(whole, places + first);
        if (!are_near) return hn::GatherIndex(tag, cells, wanted);
        const auto lanes = hn::IndicesFromVec(tag, hn::Sub(wanted, hn::Set(whole, lowest)));
        return hn::TableLookupLanes(hn::LoadU(tag, cells + lowest), lanes);
      };
      const auto share = hn::LoadU(tag, shares + first);
      const auto low = hn::Mul(hn::Sub(hn::Set(tag, 1), share), read(lows));
      hn::StoreU(hn::Add(low, hn::Mul(share, read(highs))), tag, values + first);
    }
  }

  void paint_row(int32_t row, Between between) {
    const bool has_two = between.high != between.low;
    if (lower_.row == between.low || (has_two && upper_.row == between.high))
      std::swap(upper_, lower_);
    if (upper_.row != between.low) resample(between.low, upper_);
    if (has_two && lower_.row != between.high) resample(between.high, lower_);
    const float* const HWY_RESTRICT upper = upper_.values.data();
    const float* const HWY_RESTRICT lower = has_two ? lower_.values.data() : upper;
    const float threshold = problem_.threshold;
    const bool in_place = problem_.format == CULL_MASKS_DENSE && problem_.out.stride[3] == 1;
    uint8_t* const HWY_RESTRICT set =
        in_place ? &problem_.out.at<uint8_t>(image_, mask_, row, first_column_)
                 : &pixels_[first_column_ % 8];
    const int32_t width = width_;
    for (int32_t i = 0; i < width; ++i) {
      set[i] = blend(upper[i], lower[i], between.share) > threshold ? 1 : 0;
    }
    if (!in_place) write_row(row);
  }

  void write_row(int32_t row) const {
    const View out{problem_.out(image_, mask_, row).address, {problem_.out.stride[3]}};
    const uint8_t* const HWY_RESTRICT set = &pixels_[first_column_ % 8];
    const int32_t width = width_;
    const int32_t mask = mask_;
    if (problem_.format == CULL_MASKS_BITS) {
      for (size_t byte = 0; byte < pixels_.size() / 8; ++byte) {
        uint64_t eight;
        std::memcpy(&eight, &pixels_[8 * byte], sizeof eight);
        // The product has each byte's lowest bit in its top byte, in reverse order.
        out.at<uint8_t>(first_column_ / 8 + byte) = eight * 0x8040201008040201U >> 56;
      }
    } else if (problem_.format == CULL_MASKS_DENSE) {
      for (int32_t i = 0; i < width; ++i) out.at<uint8_t>(first_column_ + i) = set[i];
    } else if (out.stride[0] == sizeof(int32_t)) {
      int32_t* const HWY_RESTRICT labels = &out.at<int32_t>(first_column_);
      for (int32_t i = 0; i < width; ++i) labels[i] = claim(labels[i], set[i], mask);
    } else {
      for (int32_t i = 0; i < width; ++i) {
        auto& label = out.at<int32_t>(first_column_ + i);
        label = claim(label, set[i], mask);
      }
    }
  }

  // As an unsigned number, -1 comes after every mask.
  static int32_t claim(int32_t label, uint8_t is_set, int32_t mask) {
    return static_cast<int32_t>(lesser<uint32_t>(label, mask | (is_set - 1)));
  }

  const Problem& problem_;
  PrototypeRows prototypes_;
  int32_t image_ = 0, mask_ = 0;
  int32_t first_column_ = 0, width_ = 0, first_cell_ = 0, last_cell_ = 0;
  std::vector<int32_t> lows_, highs_;
  std::vector<float> shares_, weights_, cells_;
  Line upper_, lower_;
  std::vector<uint8_t> pixels_;
};

void paint_bands(const Problem& problem, const Placement* placements, int32_t band_rows,
                 int64_t first, int64_t end) {
  Painter painter(problem);
  const int64_t bands = ceil_div(problem.rows, band_rows);
  for (int64_t band = first; band < end; ++band) {
    const auto first_row = static_cast<int32_t>(band % bands * band_rows);
    painter.paint_band(static_cast<int32_t>(band / bands), first_row, first_row + band_rows,
                       placements + band / bands * problem.masks);
  }
}

}  // namespace
}  // namespace cull::masks::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::masks {
namespace {

void clear(const CpuDevice& cpu, const Problem& problem) {
  constexpr int64_t kBytesWorthAThread = 1 << 21;
  const ViewOf<4>& out = problem.out;
  const int64_t size = size_of(out.dtype);
  const int filler = problem.format == CULL_MASKS_LABELS ? 0xff : 0;
  const int64_t planes = problem.format == CULL_MASKS_LABELS ? 1 : problem.masks;
  const int64_t row_bytes = problem.out_columns() * size;
  const int64_t rows = problem.images * planes * problem.rows;
  const bool rows_are_whole = out.stride[3] == size || problem.out_columns() == 1;
  const bool rows_join = rows_are_whole && out.stride[2] == row_bytes;
  cpu.parallel_for(rows, rows * row_bytes / kBytesWorthAThread, [&](int64_t first, int64_t end) {
    while (first < end) {
      const int64_t plane = first / problem.rows;
      const int64_t row = first % problem.rows;
      const int64_t count = rows_join ? std::min(end - first, problem.rows - row) : 1;
      char* const start = out(plane / planes, plane % planes, row).address;
      if (rows_are_whole) {
        std::memset(start, filler, count * row_bytes);
      } else {
        for (int64_t i = 0; i < problem.out_columns(); ++i) {
          std::memset(start + i * out.stride[3], filler, size);
        }
      }
      first += count;
    }
  });
}

}  // namespace

void run_cpu(const Device& device, const Problem& problem) {
  constexpr int64_t kBandBytes = 256 << 10;  // of prototypes
  constexpr int64_t kPixelsWorthAThread = 1 << 18;
  const auto& cpu = static_cast<const CpuDevice&>(device);
  std::vector<Placement> placements;
  placements.reserve(int64_t{problem.images} * problem.masks);
  double pixels = 0;
  for (int32_t image = 0; image < problem.images; ++image) {
    for (int32_t mask = 0; mask < problem.masks; ++mask) {
      float numbers[kNumbers];
      for (int i = 0; i < kNumbers; ++i) numbers[i] = problem.number(image, mask, i);
      const auto& [x, y] = placements.emplace_back(problem.place(numbers));
      pixels += 1.0 * (x.end - x.first) * (y.end - y.first);
    }
  }
  clear(cpu, problem);
  const int64_t source_bytes =
      int64_t{4} * problem.channels * problem.source_rows * problem.source_columns;
  const auto band_rows = static_cast<int32_t>(
      std::clamp<int64_t>(kBandBytes * problem.rows / (source_bytes + 1), 8, 32));
  // A cell of the mix costs as much as a pixel for every 4 channels.
  pixels *= 1 + std::min(problem.ratios[0] * problem.ratios[1], 4.F) *
                    static_cast<float>(problem.channels) / 4;
  const auto paint = CULL_FOR_ISA(cpu.isa(), paint_bands);
  cpu.parallel_for(problem.images * ceil_div(problem.rows, band_rows),
                   static_cast<int64_t>(pixels / kPixelsWorthAThread),
                   [&](int64_t first, int64_t end) {
                     paint(problem, placements.data(), band_rows, first, end);
                   });
}

}  // namespace cull::masks
#endif
