#include "core/cuda/support.cuh"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <initializer_list>
#include <string>
#include <string_view>

#include "core/architecture.h"
#include "core/device.h"
#include "core/error.h"

namespace cull {
namespace {

// CMake defines CULL_CUDA_BUILD, and CULL_CUDA_CODE, the architectures that have machine code.
constexpr std::initializer_list<int> kBuiltFor = {CULL_CUDA_CODE};

std::string describe_card(const char* name, int architecture) {
  return std::string(name) + " (sm_" + std::to_string(architecture) + ")";
}

// The runtime tells nothing about the cards of a driver that is too old for it.
std::string ask_driver_for_first_card() {
  void* const library = dlopen("libcuda.so.1", RTLD_LAZY);
  const auto succeeds = [library]<class... Arguments>(const char* name, Arguments... arguments) {
    auto* const function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
    return function != nullptr && function(arguments...) == 0;
  };
  std::array<char, 256> name{};
  int card = 0, major = 0, minor = 0;
  const bool found =
      succeeds("cuInit", 0U) && succeeds("cuDeviceGet", &card, 0) &&
      succeeds("cuDeviceGetName", name.data(), static_cast<int>(name.size()), card) &&
      succeeds("cuDeviceGetAttribute", &major, cudaDevAttrComputeCapabilityMajor, card) &&
      succeeds("cuDeviceGetAttribute", &minor, cudaDevAttrComputeCapabilityMinor, card);
  return found ? describe_card(name.data(), 10 * major + minor) : "this machine";
}

}  // namespace

const char* describe_cuda_build() { return CULL_CUDA_BUILD; }

bool driver_compiles_ptx(int compute_capability) {
  if (std::string_view(CULL_CUDA_BUILD).find("PTX") == std::string_view::npos) return false;
  const char* const forced = std::getenv("CUDA_FORCE_PTX_JIT");
  if (forced != nullptr && std::string_view(forced) == "1") return true;
  return std::ranges::none_of(kBuiltFor,
                              [=](int code) { return code_runs_on(code, compute_capability); });
}

bool means_no_code(cudaError_t result) {
  return result == cudaErrorNoKernelImageForDevice || result == cudaErrorInvalidDeviceFunction ||
         result == cudaErrorInvalidKernelImage || result == cudaErrorUnsupportedPtxVersion ||
         result == cudaErrorJitCompilerNotFound || result == cudaErrorJitCompilationDisabled;
}

void refuse_card(cudaError_t reason) {
  int ordinal = 0;
  cudaDeviceProp card{};
  cudaGetDevice(&ordinal);
  cudaGetDeviceProperties(&card, ordinal);
  const int architecture = 10 * card.major + card.minor;
  std::string remedy = "Build cullkit from source with CUDAARCHS=" + std::to_string(architecture);
  if (reason == cudaErrorUnsupportedPtxVersion) remedy += ", or update the driver";
  if (architecture < kOldestArchitecture) remedy = "Use the CPU, or a card with sm_75 or later";
  fail(CULL_NO_DEVICE, describe_card(card.name, architecture),
       " cannot run this cullkit, which has ", CULL_CUDA_BUILD, ": ", cudaGetErrorString(reason),
       ". ", remedy);
}

void refuse_driver() {
  constexpr int kMajor = CUDART_VERSION / 1000;
  constexpr int kOldestDriver = kMajor == 12 ? 525 : 580;
  int version = 0;
  cudaDriverGetVersion(&version);
  if (version == 0) fail(CULL_NO_DEVICE, "no NVIDIA driver for CUDA ", kMajor, " is installed");
  fail(CULL_NO_DEVICE, "the driver of ", ask_driver_for_first_card(), " is for CUDA ",
       version / 1000, '.', version % 1000 / 10, ", but this cullkit has ", CULL_CUDA_BUILD,
       ". Install driver ", kOldestDriver, " or later",
       version / 1000 == 12
           ? ", or build cullkit with CUDACXX set to an nvcc of CUDA 12, as the x86-64 wheel is"
           : "");
}

}  // namespace cull
