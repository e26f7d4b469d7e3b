// A block holds keys in shared memory, and picks the k least and a few more, in their places'
// order.
//
// As the keys arrive, each thread notes the least of each of its slots. The k-th least of those
// bounds the k-th least of all, and is seldom far past it, so only they go into a histogram. If too
// many keys equal the bound, the first of them are taken.
#pragma once

#include "sort/cuda/bin_sort.cuh"

namespace cull::sort {

inline constexpr int kSieveSlots = 2 * kQuad;
// A thread sifts a run of quads, whose keys have a bit each in a word. The last run may reach past
// the keys, so that much more memory must be readable.
inline constexpr int kLongestSieveRun = 32 / kQuad;

// Call every method from the whole block.
template <class Key>
class Sieve {
 public:
  using Quad = Pack<Key, kQuad>;

  __device__ Sieve(Key* keys, Histogram& histogram, uint32_t k, uint32_t capacity)
      : keys_(keys), histogram_(histogram), k_(k), capacity_(capacity) {}

  __device__ KeyRange<Key> range_of_picks() const { return {least_, bound_, cut_ties_}; }

  // Starts on at least k keys. Unless they are the first, they are the members of the groups whose
  // minima were last picked.
  __device__ void start(uint32_t quads) {
    quads_ = quads;
    for (Key& least : of_slots_) least = kNoKey<Key>;
  }

  __device__ uint32_t quads() const { return quads_; }

  // A thread should take turns at its slots.
  __device__ void put(uint32_t place, Key key, int slot) {
    keys_[place] = key;
    note(key, slot);
  }

  __device__ void put_quad(uint32_t number, const Quad& quad, int slot) {
    store_aligned(reinterpret_cast<char*>(keys_ + number * kQuad), quad);
#pragma unroll
    for (int i = 0; i < kQuad; ++i) note(quad.element[i], slot * kQuad + i);
  }

  // Calls take(number, place, key) for each key picked, and returns how many were: from k to the
  // capacity.
  template <class Take>
  __device__ uint32_t pick(const Take& take) {
    const uint32_t shortest_run = (quads_ + blockDim.x - 1) >> (bit_width(blockDim.x) - 1);
    const uint32_t run = min(shortest_run | 1, kLongestSieveRun);
    int witnesses = bound_ == kNoKey<Key> ? kSlots : kEarlierKeys;
    if (witnesses == kEarlierKeys) __syncthreads();

    // A bound that too many keys are within is tried again without the keys that equal it.
    uint32_t chosen, tied = 0, ties_before = 0;
    BlockSums<uint32_t> sums;
    CULL_NO_UNROLL
    for (bool strict = false;; witnesses += strict, strict = !strict) {
      if (!strict && witnesses != kEarlierKeys) lower_bound(witnesses == kAllKeys);
      chosen = strict && bound_ == 0 ? 0 : run_within(run, bound_ - strict);
      sums = histogram_.reducer.sums(__popc(chosen));
      if (sums.total <= capacity_) break;
      tied = chosen, ties_before = sums.before;
    }
    cut_ties_ = sums.total < k_;
    if (cut_ties_) {
      const uint32_t wanted = k_ - sums.total;
      ties_before = min(ties_before - sums.before, wanted);
      tied ^= chosen;
      chosen |= lowest_bits(tied, wanted - ties_before);
      sums = {sums.before + ties_before, k_};
    }
    CULL_NO_UNROLL
    for (uint32_t number = sums.before; chosen != 0; chosen &= chosen - 1) {
      const uint32_t place = threadIdx.x * run * kQuad + __ffs(chosen) - 1;
      take(number++, place, keys_[place]);
    }
    return sums.total;
  }

 private:
  // What shows that k keys are within a bound. Later ones are slower, and give a tighter bound.
  enum Witnesses { kEarlierKeys, kSlots, kAllKeys };

  __device__ void note(Key key, int slot) {
    of_slots_[slot % kSieveSlots] = min(of_slots_[slot % kSieveSlots], key);
  }

  __device__ static uint32_t lowest_bits(uint32_t bits, uint32_t count) {
    if (__popc(bits) <= count) return bits;
    uint32_t rest = bits;
    CULL_NO_UNROLL
    for (; count != 0; --count) rest &= rest - 1;
    return bits ^ rest;
  }

  // A run is odd, or else each lane starts at another quad, so that lanes use different banks.
  __device__ uint32_t run_within(uint32_t run, Key bound) const {
    const uint32_t first = threadIdx.x * run;
    if (first >= quads_) return 0;
    const uint32_t twist = run == kLongestSieveRun ? threadIdx.x : 0;
    uint32_t bits = 0;
#pragma unroll
    for (int step = 0; step < kLongestSieveRun; ++step) {
      if (step % 2 == 1 && step == run) break;
      const Key* const keys = keys_ + (first + (step + twist) % kLongestSieveRun) * kQuad;
      const auto quad = load_aligned<Quad>(reinterpret_cast<const char*>(keys));
#pragma unroll
      for (int i = 0; i < kQuad; ++i) {
        if (quad.element[i] <= bound) bits |= 1U << (step * kQuad + i);
      }
    }
    bits = __funnelshift_l(bits, bits, twist * kQuad);
    return quads_ - first < run ? bits & ((1U << (quads_ - first) * kQuad) - 1) : bits;
  }

  // Until few more than k witnesses are within the bound, or fewer than k are under it.
  __device__ void lower_bound(bool by_all_keys) {
    const bool quad_suffices = k_ <= min(blockDim.x, quads_);
    Key low = kNoKey<Key>;
#pragma unroll
    for (const Key least : of_slots_) low = min(low, least);
    Key past_high = low + 1;  // kNoKey wraps around, and so is left out
    if (quad_suffices) {
#pragma unroll
      for (int i = 0; i < kQuad; ++i) note(of_slots_[i + kQuad], i);
    } else {
#pragma unroll
      for (const Key least : of_slots_) past_high = max(past_high, least + 1);
    }
    Key inverse = ~past_high;
    histogram_.reducer.minima(low, inverse);
    least_ = low;
    Key span = (by_all_keys ? bound_ : min(~inverse - 1, bound_)) - low;

    CULL_NO_UNROLL
    for (uint32_t needed = k_;;) {
      const int shift = max(0, bit_width(span) - Histogram::log_bins());
      const auto count = [&](Key key) {
        if (key - low <= span) histogram_.count((key - low) >> shift);
      };
      if (by_all_keys) {
        CULL_NO_UNROLL
        for (uint32_t i = threadIdx.x; i < quads_ * kQuad; i += blockDim.x) count(keys_[i]);
      } else {
#pragma unroll
        for (int slot = 0; slot < kSieveSlots; ++slot) {
          if (slot == kQuad && quad_suffices) break;
          count(of_slots_[slot]);
        }
      }
      const Histogram::Crossing crossing = histogram_.find(needed);
      if (crossing.through == 0) return;
      const Key skipped = Key{crossing.bin} << shift;
      low += skipped;
      span = min(span - skipped, (Key{1} << shift) - 1);
      bound_ = low + span;
      if (span == 0 || crossing.through - needed <= k_ / 16 + 2) return;
      needed -= crossing.before;
    }
  }

  Key* keys_;
  Histogram& histogram_;
  uint32_t k_, capacity_;
  uint32_t quads_ = 0;
  Key least_ = 0;
  Key bound_ = kNoKey<Key>;  // at least k keys are within it
  bool cut_ties_ = false;
  Key of_slots_[kSieveSlots];
};

}  // namespace cull::sort
