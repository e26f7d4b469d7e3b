// Replaces operator new, for the library too, to count allocations and to make one fail.
#pragma once

#include <atomic>
#include <cstdint>

extern std::atomic<int64_t> live_allocations;

// Counts down at each allocation, and the allocation that finds 0 fails. Negative by default.
extern std::atomic<int64_t> allocations_until_failure;
