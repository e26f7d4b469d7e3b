// Which of the kernels that could take a slab is the quickest. The choice changes no result.
#pragma once

#include "pool/cuda/slabs.cuh"
#include "pool/cuda/tuning.cuh"

namespace cull::pool {

// The kernel that suits a large slab of that geometry. Upright is the separable one, with a lone
// axis as its height.
enum class ForwardRival { kSmallWindows, kUpright, kSeparable };
enum class BackwardRival { kSmallWindows, kBands, kGather };

// `packs` says whether the rival's channels would be packed. The slab must be flat.
bool suits_plain(const Slab& slab, ForwardRival rival, bool packs, const Tuning& tuning);

// Whether a team for each window finds a volume's maxima sooner than a thread for each column.
bool has_few_deep_windows(const Problem& problem, const Tuning& tuning);

enum class BackwardKernel { kRival, kPlain, kSparse, kClaims, kBricks };

BackwardKernel choose_backward(const Slab& slab, BackwardRival rival, bool packs,
                               const Tuning& tuning);

}  // namespace cull::pool
