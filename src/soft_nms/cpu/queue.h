// An image's candidates in a heap, where a fallen score is put right on reaching the top.
#pragma once

#include <algorithm>
#include <vector>

#include "nms/inputs.h"

namespace cull::soft_nms {

template <class Score>
class Queue {
 public:
  struct Candidate {
    Score score;  // NaN once kept
    int32_t index;
    int32_t decayed_by = -1;  // the latest slot, since a search may meet a box twice
  };

  [[gnu::noinline]] Queue(const nms::ScoreKeys<Score>& keys, int64_t image) : keys_(keys) {
    for (int32_t index = 0, length = keys.length(image); index < length; ++index) {
      const Score score = keys.score(image, index);
      if (!keys.passes(score) || keys.masked_out(image, index)) continue;
      heap_.push_back({score, static_cast<int32_t>(candidates.size())});
      candidates.push_back({score, index});
    }
    std::ranges::make_heap(heap_, Later{});
  }

  // Gives null if no candidate passes any more.
  [[gnu::noinline]] Candidate* take_best() {
    while (!heap_.empty()) {
      if (++pops_ > heap_.size() / kEntriesLikeAPop + kEntriesLikeAPop) {
        refresh();
        continue;
      }
      std::ranges::pop_heap(heap_, Later{});
      Waiting& top = heap_.back();
      Candidate& candidate = candidates[top.number];
      if (candidate.score < top.score && keys_.passes(candidate.score)) {
        top.score = candidate.score;
        std::ranges::push_heap(heap_, Later{});
        continue;
      }
      heap_.pop_back();
      if (!keys_.passes(candidate.score)) continue;
      --pops_;
      return &candidate;
    }
    return nullptr;
  }

  std::vector<Candidate> candidates;  // in order of index

 private:
  struct Waiting {
    Score score;
    int32_t number;
  };

  struct Later {
    bool operator()(const Waiting& a, const Waiting& b) const {
      return a.score < b.score || (a.score == b.score && a.number > b.number);
    }
  };

  static constexpr size_t kEntriesLikeAPop = 8;

  // Puts all scores right at once, and forgets those that no longer pass.
  void refresh() {
    size_t size = 0;
    for (const Waiting waiting : heap_) {
      heap_[size] = {candidates[waiting.number].score, waiting.number};
      size += keys_.passes(heap_[size].score);
    }
    heap_.resize(size);
    std::ranges::make_heap(heap_, Later{});
    pops_ = 0;
  }

  size_t pops_ = 0;  // in vain, since the last refresh
  const nms::ScoreKeys<Score>& keys_;
  std::vector<Waiting> heap_;
};

}  // namespace cull::soft_nms
