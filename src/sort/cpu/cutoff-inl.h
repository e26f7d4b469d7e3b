// The best k of some keys, without sorting them. Compiled once for each SIMD target.
#if defined(CULL_SORT_CPU_CUTOFF_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_SORT_CPU_CUTOFF_INL_H
#undef CULL_SORT_CPU_CUTOFF_INL_H
#else
#define CULL_SORT_CPU_CUTOFF_INL_H
#endif

#include <hwy/highway.h>

#include <span>

#include "core/portable.h"
#include "sort/cpu/radix.h"

HWY_BEFORE_NAMESPACE();
namespace cull::sort::HWY_NAMESPACE {

// Tells the best k of more than k keys, the earlier first among equals.
template <class Key>
class Cutoff {
 public:
  // Bisects the range of keys, since counting vectorises and has no branch to mispredict.
  HWY_INLINE Cutoff(std::span<const Key> keys, size_t k) {
    Key low = ~Key{0};
    Key high = 0;
    for (const Key key : keys) low = lesser(low, key), high = greater(high, key);
    size_t under_low = 0;
    while (low < high) {
      const Key middle = low + (high - low) / 2;
      Key within = 0;
      for (const Key key : keys) within += key <= middle;
      if (within == k) under_low = 0, low = middle;  // no tie is left to break
      if (within >= k) {
        high = middle;
      } else {
        under_low = within, low = middle + 1;
      }
    }
    bound_ = low;
    ties_ = k - under_low;
  }

  // At least k keys are within this.
  [[nodiscard]] Key bound() const { return bound_; }

  // Call once for each key, in their order.
  HWY_INLINE bool admits(Key key) {
    const bool tie = (key == bound_) & (ties_ > 0);
    ties_ -= tie;
    return (key < bound_) | tie;
  }

 private:
  Key bound_;
  size_t ties_;
};

// Moves the best k to the front, in their order, and gives the worst of their keys. `keys` has room
// for all.
template <class Key>
HWY_NOINLINE Key keep_best(std::span<Entry<Key>> entries, size_t k, Key* HWY_RESTRICT keys) {
  for (size_t i = 0; i < entries.size(); ++i) keys[i] = entries[i].key;
  Cutoff<Key> cutoff({keys, entries.size()}, k);
  size_t kept = 0;
  for (const Entry<Key> entry : entries) {
    entries[kept] = entry;
    kept += cutoff.admits(entry.key);
  }
  Key worst = 0;
  for (size_t i = 0; i < k; ++i) worst = greater(worst, entries[i].key);
  return worst;
}

}  // namespace cull::sort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
