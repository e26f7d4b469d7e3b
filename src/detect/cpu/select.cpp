// Caps on the CPU's candidates, which keep their order.
#include "core/cpu/simd.h"
#include "detect/cpu/stages.h"
#include "sort/cpu/sorter.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "detect/cpu/select.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "sort/cpu/cutoff-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::detect::HWY_NAMESPACE {
namespace {

using sort::HWY_NAMESPACE::Cutoff;

template <class Score>
void cut(Candidates<Score>& candidates, size_t first, size_t k) {
  using Key = sort::KeyOf<Score>;
  const size_t count = candidates.size() - first;
  const auto keys = std::make_unique_for_overwrite<Key[]>(count);
  const Score* const scores = &candidates.scores[first];
  for (size_t i = 0; i < count; ++i) keys[i] = sort::descending_key(scores[i]);
  Cutoff<Key> cutoff({keys.get(), count}, k);
  candidates.keep_from(first, [&](size_t i) HWY_ATTR { return cutoff.admits(keys[i - first]); });
}

template <class Score>
void cut_classes(Candidates<Score>& candidates, size_t k) {
  using Key = sort::KeyOf<Score>;
  const size_t count = candidates.size();
  std::vector<sort::Entry<uint32_t>> entries(2 * count);
  for (size_t i = 0; i < count; ++i) {
    entries[i] = {static_cast<uint32_t>(candidates.found[i].label), static_cast<int32_t>(i)};
  }
  const auto by_class =
      sort::radix_sort<uint32_t>(std::span(entries).first(count), std::span(entries).last(count));
  std::vector<char> stays(count, 1);
  std::vector<Key> keys;
  for (size_t first = 0; first < count; first += keys.size()) {
    keys.clear();
    for (size_t i = first; i < count && by_class[i].key == by_class[first].key; ++i) {
      keys.push_back(sort::descending_key(candidates.scores[by_class[i].index]));
    }
    if (keys.size() <= k) continue;
    Cutoff<Key> cutoff(keys, k);
    for (size_t i = 0; i < keys.size(); ++i) {
      stays[by_class[first + i].index] = cutoff.admits(keys[i]);
    }
  }
  candidates.keep_from(0, [&](size_t i) { return stays[i] != 0; });
}

}  // namespace
}  // namespace cull::detect::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::detect {

template <class Score>
void keep_best([[maybe_unused]] Isa isa, Candidates<Score>& candidates, size_t first, size_t k) {
  CULL_FOR_ISA(isa, cut<Score>)(candidates, first, k);
}

template <class Score>
void keep_best_of_classes([[maybe_unused]] Isa isa, Candidates<Score>& candidates, size_t k) {
  if (candidates.size() > k) CULL_FOR_ISA(isa, cut_classes<Score>)(candidates, k);
}

template <class Score>
void rank(Isa isa, const Candidates<Score>& candidates, std::vector<int32_t>& places) {
  using Entry = sort::Entry<sort::KeyOf<Score>>;
  const size_t count = candidates.size();
  places.resize(count);
  if (count == 0) return;
  const auto entries = std::make_unique_for_overwrite<Entry[]>(count);
  for (size_t i = 0; i < count; ++i) {
    entries[i] = {sort::descending_key(candidates.scores[i]), static_cast<int32_t>(i)};
  }
  sort::Sorter<sort::KeyOf<Score>> sorter;
  const auto sorted = sorter.sort(isa, {entries.get(), count});
  for (size_t i = 0; i < count; ++i) places[i] = sorted[i].index;
}

template void keep_best(Isa, Candidates<float>&, size_t, size_t);
template void keep_best(Isa, Candidates<double>&, size_t, size_t);
template void keep_best_of_classes(Isa, Candidates<float>&, size_t);
template void keep_best_of_classes(Isa, Candidates<double>&, size_t);
template void rank(Isa, const Candidates<float>&, std::vector<int32_t>&);
template void rank(Isa, const Candidates<double>&, std::vector<int32_t>&);

}  // namespace cull::detect
#endif
