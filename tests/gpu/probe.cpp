// A library that the CUDA driver loads into a test program, through CUDA_INJECTION64_PATH. It
// watches and misleads any build of cullkit from outside, so the product needs no hooks.
//   CULLKIT_PROBE_LOG    a file that gets the name of each kernel that is launched
//   CULLKIT_PROBE_CARD   "name major minor multiprocessors shared-bytes": the card to pass for
#include <cupti.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>

namespace {

struct Card {
  std::string name;
  int major = 0, minor = 0, multiprocessors = 0;
  size_t shared_bytes = 0;
};

struct Probe {
  std::optional<Card> card;
  std::mutex mutex;
  std::unordered_set<std::string> seen;
  std::ofstream log;
};

[[noreturn]] void stop(const std::string& reason) {
  std::fprintf(stderr, "probe: %s\n", reason.c_str());
  std::abort();
}

// Of the properties, only the name has one place in every version of CUDA.
void pass_for(const Card& card, cudaDeviceProp& properties) {
  std::snprintf(properties.name, sizeof properties.name, "a simulated %s", card.name.c_str());
}

void pass_for(const Card& card, const cudaDeviceGetAttribute_v5000_params& asked) {
  switch (asked.attr) {
    case cudaDevAttrComputeCapabilityMajor: *asked.value = card.major; break;
    case cudaDevAttrComputeCapabilityMinor: *asked.value = card.minor; break;
    case cudaDevAttrMultiProcessorCount: *asked.value = card.multiprocessors; break;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      if (std::cmp_less(*asked.value, card.shared_bytes))
        stop("this GPU has less shared memory than a " + card.name);
      *asked.value = static_cast<int>(card.shared_bytes);
      break;
    default: break;
  }
}

void see_launch(Probe& probe, const char* kernel, size_t shared_bytes) {
  if (kernel == nullptr) return;
  if (probe.card && shared_bytes > probe.card->shared_bytes) {
    stop(std::string(kernel) + " takes more shared memory than a " + probe.card->name + " has");
  }
  const std::scoped_lock lock(probe.mutex);
  // One write for each line, since several programs share the file.
  if (probe.seen.emplace(kernel).second) probe.log << std::string(kernel) + '\n' << std::flush;
}

void CUPTIAPI on_call(void* own, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                      const void* data) {
  Probe& probe = *static_cast<Probe*>(own);
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (call.callbackSite != CUPTI_API_EXIT) return;
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
    // The function's name and number vary with CUDA's version, but its first parameter does not.
    if (probe.card && std::string_view(call.functionName).starts_with("cudaGetDeviceProperties")) {
      pass_for(*probe.card, **static_cast<cudaDeviceProp* const*>(call.functionParams));
    } else if (probe.card && id == CUPTI_RUNTIME_TRACE_CBID_cudaDeviceGetAttribute_v5000) {
      pass_for(*probe.card,
               *static_cast<const cudaDeviceGetAttribute_v5000_params*>(call.functionParams));
    }
  } else if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx) {
    const auto& launch = *static_cast<const cuLaunchKernelEx_params*>(call.functionParams);
    see_launch(probe, call.symbolName, launch.config->sharedMemBytes);
  } else {
    const auto& launch = *static_cast<const cuLaunchKernel_params*>(call.functionParams);
    see_launch(probe, call.symbolName, launch.sharedMemBytes);
  }
}

}  // namespace

extern "C" int InitializeInjection() {
  auto* const probe = new Probe;  // never freed, as CUDA makes calls while a program exits
  if (const char* const path = std::getenv("CULLKIT_PROBE_LOG"))
    probe->log.open(path, std::ios::app);
  if (const char* const text = std::getenv("CULLKIT_PROBE_CARD")) {
    Card& card = probe->card.emplace();
    std::istringstream(text) >> card.name >> card.major >> card.minor >> card.multiprocessors >>
        card.shared_bytes;
  }
  CUpti_SubscriberHandle subscriber = nullptr;
  const auto watch = [&](CUpti_CallbackId id) {
    return cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id) == CUPTI_SUCCESS;
  };
  if (cuptiSubscribe(&subscriber, on_call, probe) != CUPTI_SUCCESS ||
      cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API) != CUPTI_SUCCESS ||
      !watch(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) ||
      !watch(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx)) {
    stop("CUPTI refused");
  }
  return 1;
}
