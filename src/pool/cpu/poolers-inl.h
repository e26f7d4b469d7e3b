// The last step of pooling, which turns finished states into results. Compiled once for each SIMD
// target.
#if defined(CULL_POOL_CPU_POOLERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_POOL_CPU_POOLERS_INL_H
#undef CULL_POOL_CPU_POOLERS_INL_H
#else
#define CULL_POOL_CPU_POOLERS_INL_H
#endif

#include <numeric>

#include "pool/cpu/line_pooler-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::pool::HWY_NAMESPACE {

template <class T>
class AveragePooler final : public LinePooler<SumDescent<T>> {
 public:
  using LinePooler<SumDescent<T>>::LinePooler;

 private:
  using Sum = RealOf<T>;
  using Sums = States<Sum>;
  using Output = typename LineWalk::Output;

  void start_tile() override {
    this->reset_padding();
    if (this->problem_.divisor != 0) return;
    const int64_t count = this->results_in_line();
    divisors_.resize(this->tiling_.lines_in_batch * count + Sums::kLanes, 1);
    counted_.resize(count + Sums::kLanes);
    for (Sum* own = counted_.data(); const Window<int64_t>& window : this->windows_) {
      own = std::fill_n(own, this->channels_, static_cast<Sum>(window.counted));
    }
  }

  void list_divisors() {
    const typename Sums::Tag tag;
    const int64_t count = this->results_in_line();
    const Sum* const counted = counted_.data();
    Sum* divisors = divisors_.data();
    const Batch& batch = this->batch_;
    for (int64_t bundle = 0; bundle < batch.bundles; ++bundle) {
      for (const Window<int64_t>& row : batch.rows) {
        const auto outer = hn::Set(
            tag, this->problem_.template divisor_of<Sum>(batch.slices.counted, row.counted, 1));
        for (int64_t i = 0; i < count; i += Sums::kLanes) {
          hn::StoreU(hn::Mul(outer, hn::LoadU(tag, counted + i)), tag, divisors + i);
        }
        divisors += count;
      }
    }
  }

  void write_results() override {
    if (this->problem_.divisor == 0) list_divisors();
    this->write(Output::kValues);
  }

  void finish(Output /*output*/, int64_t first, int64_t count, char* elements) override {
    const typename Sums::Tag tag;
    const Sum* const sums = this->results_ + first;
    const auto divisor = static_cast<Sum>(this->problem_.divisor);
    const Sum* const divisors = divisor == 0 ? divisors_.data() + first : nullptr;
    const bool multiplies = has_exact_inverse(divisor);
    const auto common = hn::Set(tag, multiplies ? 1 / divisor : divisor);
    simd::HWY_NAMESPACE::write_reals<T>(elements, count, [&](int64_t i) HWY_ATTR {
      const auto sum = hn::LoadU(tag, sums + i);
      if (multiplies) return hn::Mul(sum, common);
      return hn::Div(sum, divisors == nullptr ? common : hn::LoadU(tag, divisors + i));
    });
  }

  std::vector<Sum> counted_;   // the width's factor of each divisor in a line
  std::vector<Sum> divisors_;  // of the batch's results, unless all have the same
};

// The element with this key, which for a NaN or a zero is the positive one.
template <class Bits, class Key>
HWY_INLINE Bits element_of(Key key, Key flip) {
  if constexpr (sizeof(Bits) == 1) return static_cast<Bits>(key ^ flip);
  return static_cast<Bits>(key < 0 ? -key | std::numeric_limits<Bits>::min() : key);
}

template <class Bits>
class MaxPooler final : public LinePooler<MaxDescent<Bits>> {
 public:
  using LinePooler<MaxDescent<Bits>>::LinePooler;

 private:
  using Key = typename MaxDescent<Bits>::Key;
  using Output = typename LineWalk::Output;

  void start_tile() override { this->reset_padding(); }
  void write_results() override { this->write(Output::kValues); }

  void finish(Output /*output*/, int64_t first, int64_t count, char* elements) override {
    const Key* const HWY_RESTRICT keys = this->results_ + first;
    auto* const HWY_RESTRICT values = reinterpret_cast<Bits*>(elements);
    const Key flip = this->constants_.flip;
    for (int64_t i = 0; i < count; ++i) values[i] = element_of<Bits>(keys[i], flip);
  }
};

template <class Bits, class Key>
class ArgMaxPooler final : public LinePooler<ArgMaxDescent<Bits, Key>> {
 public:
  using Down = ArgMaxDescent<Bits, Key>;
  using LinePooler<Down>::LinePooler;

 private:
  using Output = typename LineWalk::Output;

  void start_tile() override {
    this->reset_padding();
    this->column_of_.resize(this->tiling_.pitch + Down::States::kLanes);
    Key* own = this->column_of_.data();
    for (Key column = 0; column < this->tiling_.pitch / this->tiling_.bundles.channels();
         ++column) {
      own = std::fill_n(own, this->channels_, column);
    }
    std::vector<Key>& places = this->place_in_sheet_;
    places.resize(this->tiling_.sheet + Down::States::kLanes);
    const int64_t slice = this->problem_.position(1, 0, 0);
    for (int64_t first = 0; first < std::ssize(places); first += slice) {
      std::iota(&places[first], places.data() + std::min(first + slice, std::ssize(places)),
                Key{0});
    }
  }

  void write_results() override {
    const Numbering& numbering = this->problem_.numbering;
    const bool is_position = !numbering.column_major && numbering.channel_step == 0;
    any_nan_ = false;
    this->write(Output::kValues);
    if (is_position) this->write(Output::kIndices);
    if (any_nan_ || !is_position) {
      this->write_maxima([this](int64_t i) HWY_ATTR {
        return Down::position_of(this->results_[i], this->results_[this->gap_ + i]);
      });
    }
  }

  void finish(Output output, int64_t first, int64_t count, char* elements) override {
    const Key* const keys = this->results_ + first;
    const Key* const ranks = keys + this->gap_;
    if (output == Output::kValues) {
      write_values(keys, ranks, count, reinterpret_cast<Bits*>(elements));
    } else if (this->problem_.int64_indices) {
      write_positions(keys, ranks, count, reinterpret_cast<int64_t*>(elements));
    } else {
      write_positions(keys, ranks, count, reinterpret_cast<int32_t*>(elements));
    }
  }

  HWY_INLINE void write_values(const Key* keys, const Key* ranks, int64_t count,
                               Bits* HWY_RESTRICT values) {
    const Key flip = this->constants_.flip;
    Key highest = 0;
    for (int64_t i = 0; i < count; ++i) {
      const Key sign = -(ranks[i] & 1) & std::numeric_limits<Bits>::min();
      values[i] = static_cast<Bits>(element_of<Bits>(keys[i], flip) | sign);
      highest = greater(highest, keys[i]);
    }
    any_nan_ |= highest == kNanKey<Key>;
  }

  template <class Index>
  static HWY_INLINE void write_positions(const Key* keys, const Key* ranks, int64_t count,
                                         Index* HWY_RESTRICT indices) {
    for (int64_t i = 0; i < count; ++i) {
      indices[i] = static_cast<Index>(Down::position_of(keys[i], ranks[i]));
    }
  }

  bool any_nan_ = false;  // whose payload its key has lost
};

}  // namespace cull::pool::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
