// What the search of tiles leaves in the workspace, for any head that is not plain.
#pragma once

#include <cstdint>

namespace cull::detect {

// An array is null if nothing reads it. A candidate's index is label + labels * box.
struct Found {
  // By image and box: the score of its best candidate or NaN, and unless multi_label its class.
  char* best = nullptr;
  int32_t* labels = nullptr;
  // Decoded boxes by image and box, or by index if each class has its own and multi_label is set.
  // Under a cap that comes first, a box that does not fit starts with NaN.
  char* rows = nullptr;
  // By image and index: the negated score or NaN. If multi_label, only for a box that has a best,
  // and beside `entries` only for a candidate.
  char* negated = nullptr;
  // An entry for each of an image's candidates, in any order.
  char* entries = nullptr;
  int32_t* counts = nullptr;
};

}  // namespace cull::detect
