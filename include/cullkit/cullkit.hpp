// cullkit for C++17: a header-only layer over cullkit.h, which has each operator's contract.
// Include this file, and not its parts. Nothing in cullkit::detail is public.
#pragma once

#if __cplusplus < 201703L
#error "cullkit.hpp needs C++17 or later."
#endif

#include "cpp/free_functions.hpp"
#include "cpp/head_sizes.hpp"
#include "cpp/operators.hpp"
