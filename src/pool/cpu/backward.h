// The two backward passes on the CPU. Each adds up an input's gradients in the order of the
// windows, and rounds the sum once.
#pragma once

#include "core/cpu/device.h"
#include "pool/pool.h"

namespace cull::pool {

void give_to_maxima(const CpuDevice& cpu, const Problem& problem);
void share_evenly(const CpuDevice& cpu, const Problem& problem);

}  // namespace cull::pool
