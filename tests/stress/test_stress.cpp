// Every operator under what a long-lived, threaded program does to it. The problems and their
// results come from the oracle tests on the CPU. CULLKIT_STRESS_CASES sets how many, and
// CULLKIT_STRESS_SEED which.
#include <algorithm>
#include <cfenv>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <map>

#include "stress/heap.h"
#include "stress/replay.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif
#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

extern "C" {
#include "support/harness.h"
}

namespace {

// The device under test. The harness's own is then the CPU.
cull_context* target;
DLDevice target_device;

bool on_gpu() { return target_device.device_type == kDLCUDA; }

int64_t setting(const char* name, int64_t otherwise) {
  const char* const text = std::getenv(name);
  return text == nullptr ? otherwise : std::strtoll(text, nullptr, 10);
}

// `count` calls of each operator, all with something to write.
std::vector<Recording> some_of_each(int count, int most) {
  Random random{static_cast<uint64_t>(most)};
  std::map<const Operator*, int> found;
  std::vector<Recording> calls;
  const size_t wanted = count * all_operators().size();
  for (size_t tries = 0; calls.size() < wanted; ++tries) {
    require(tries < 100 * wanted, "an operator has no random_*_case: write one and ./dev generate");
    for (Recording& call : record_random_case(random, most)) {
      const auto changes = [](const std::optional<Field>& field) {
        return field && field->before != field->after;
      };
      if (std::ranges::any_of(call.fields, changes) && found[call.op]++ < count)
        calls.push_back(std::move(call));
    }
  }
  return calls;
}

void replay(Replayer& replayer, const Recording& call, const void* handle, bool pooled = false) {
  replayer.load(call, handle);
  require_ok(pooled ? replayer.run_with(nullptr, 0) : replayer.run());
  replayer.require_result();
}

void random_cases_equal_the_cpu() {
  Random random{static_cast<uint64_t>(setting("CULLKIT_STRESS_SEED", 1))};
  Replayer replayer(target, target_device);
  int64_t done = 0;
  for (const int64_t wanted = setting("CULLKIT_STRESS_CASES", 2000); done < wanted;) {
    const int most = below(&random, 40) == 0 ? 4000 : below(&random, 4) == 0 ? 400 : 70;
    for (const Recording& call : record_random_case(random, most)) {
      const Handle handle = create_operator(target, call);
      replayer.load(call, handle.get());
      if (replayer.workspace_bytes > 0 && done % 8 == 0 &&
          replayer.run_short_of_workspace() != CULL_OK) {
        replayer.require_untouched();
      }
      require_ok(done % 3 == 0 ? replayer.run_with(nullptr, 0) : replayer.run());
      replayer.require_result();
      ++done;
    }
  }
  std::printf("%ld cases\n", static_cast<long>(done));
}

// Checks the roles in the header's comments, from which the tables of every language come.
void tensors_have_their_declared_roles() {
  for (const Recording& call : some_of_each(20, 70)) {
    for (size_t i = 0; i < call.fields.size(); ++i) {
      const Slot& slot = call.op->slots[i];
      const std::string name = std::string(call.op->name) + "'s " + slot.name;
      const std::optional<Field>& field = call.fields[i];
      require(field || slot.is_optional != 0, name + " is required, but a call did without it");
      require(!field || call.is_output(i) || field->before == field->after,
              name + " is an input, but was written");
    }
  }
}

void threads_share_handles() {
  constexpr int kThreads = 8;
  const std::vector<Recording> calls = some_of_each(3, 3000);
  std::vector<Handle> handles;
  handles.reserve(calls.size());
  for (const Recording& call : calls) handles.push_back(create_operator(target, call));
  std::vector<std::future<void>> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.push_back(std::async(std::launch::async, [&, thread] {
      Replayer replayer(target, target_device);
      for (size_t i = 0; i < calls.size() * (on_gpu() ? 10 : 1); ++i) {
        const size_t which = (i + thread / 2) % calls.size();
        require(calls[which].op->run(handles[which].get(), nullptr, nullptr, 0, nullptr) != CULL_OK,
                "NULL was taken");
        replay(replayer, calls[which], handles[which].get(), thread % 2 == 0);
      }
    }));
  }
  for (std::future<void>& thread : threads) thread.get();
}

void the_count_of_threads_changes_nothing() {
  const std::vector<Recording> calls = some_of_each(4, 4000);
  Replayer replayer(target, target_device);
  for (const int64_t threads : {1, 2, 16}) {
    const cull_context_options options{sizeof options, target_device.device_type, 0, threads};
    cull_context* own = nullptr;
    require_ok(cull_context_create(&options, &own));
    for (const Recording& call : calls) replay(replayer, call, create_operator(own, call).get());
    cull_context_destroy(own);
  }
}

// Every allocation in turn fails.
void host_memory_runs_out() {
  Replayer replayer(target, target_device);
  int refusals = 0;
  for (const Recording& call : some_of_each(2, 1500)) {
    const Handle handle = create_operator(target, call);
    for (int64_t allowed = 0;; allowed += 1 + allowed / 16) {
      replayer.load(call, handle.get());
      const int64_t live = live_allocations;
      void* another = nullptr;
      allocations_until_failure = allowed;
      cull_status status = call.op->create(target, call.options.data(), &another);
      if (status == CULL_OK) status = replayer.run();
      const bool failed = allocations_until_failure.exchange(-1) < 0;
      call.op->destroy(another);
      const int64_t leaked = live_allocations - live;
      require(leaked == 0, std::string(call.op->name) + " leaks when memory runs out");
      if (status == CULL_OK) replayer.require_result();
      if (!failed) break;
      require(status == CULL_OUT_OF_MEMORY || status == CULL_OK, cull_last_error());
      refusals += status != CULL_OK ? 1 : 0;
      replay(replayer, call, handle.get());
    }
  }
  require(refusals >= 2 * std::ssize(all_operators()), "too few allocations failed");
}

size_t free_on_gpu() {
  size_t free = 0;
#ifdef WITH_CUDA
  size_t total = 0;
  require(!on_gpu() || cudaMemGetInfo(&free, &total) == cudaSuccess, "cudaMemGetInfo failed");
#endif
  return free;
}

void cycles_leak_nothing() {
  constexpr int kContexts = 100;
  constexpr int kCyclesInContext = 1000;
  const std::vector<Recording> calls = some_of_each(1, 20);
  Replayer replayer(target, target_device);
  int64_t live = 0;
  size_t free = 0;
  for (int round = -1; round < kContexts; ++round) {  // the first warms up
    if (round == 0) live = live_allocations, free = free_on_gpu();
    const cull_context_options options{sizeof options, target_device.device_type, 0, 1};
    cull_context* own = nullptr;
    require_ok(cull_context_create(&options, &own));
    for (int cycle = 0; cycle < kCyclesInContext; ++cycle) {
      const Recording& call = calls[cycle % calls.size()];
      replay(replayer, call, create_operator(own, call).get(), true);
    }
    cull_context_destroy(own);
  }
  const int64_t leaked = live_allocations - live;
  require(leaked == 0, std::to_string(leaked) + " allocations leaked");
  require(free_on_gpu() >= free, "GPU memory leaked");
}

void the_callers_float_modes_change_nothing() {
  const std::vector<Recording> calls = some_of_each(40, 200);
  Replayer replayer(target, target_device);
  for (const Recording& call : calls) {
    std::fenv_t plain;
    std::fegetenv(&plain);
    std::fesetround(FE_UPWARD);
#ifdef __x86_64__
    constexpr unsigned kFlushToZeroAndDenormalsAreZero = 0x8040;
    _mm_setcsr(_mm_getcsr() | kFlushToZeroAndDenormalsAreZero);
#elif defined(__aarch64__)
    constexpr unsigned kFlushToZero = 1 << 24;
    std::fenv_t flushing;
    std::fegetenv(&flushing);
    flushing.__fpcr |= kFlushToZero;
    std::fesetenv(&flushing);
#endif
    const Handle handle = create_operator(target, call);
    replayer.load(call, handle.get());
    const cull_status status = replayer.run();
    const volatile float tiny = 0x1p-30F;
    const volatile bool still_upward = 1 + tiny > 1;
    std::fesetenv(&plain);
    require_ok(status);
    require(still_upward, "the caller's modes were not restored");
    replayer.require_result();
  }
}

#ifdef WITH_CUDA
char** own_arguments;

void capture_and_replay(const Operator& op) {
  Replayer replayer(target, target_device);
  const auto queue = static_cast<cudaStream_t>(replayer.stream);
  for (const Recording& call : some_of_each(4, 3000)) {
    if (call.op != &op) continue;
    const Handle handle = create_operator(target, call);
    replayer.load(call, handle.get());
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    require(cudaStreamBeginCapture(queue, cudaStreamCaptureModeGlobal) == cudaSuccess,
            "no capture");
    require_ok(replayer.run());
    require(cudaStreamEndCapture(queue, &graph) == cudaSuccess, "the capture was spoiled");
    require(cudaGraphInstantiate(&executable, graph, 0) == cudaSuccess, "no executable graph");
    replayer.require_untouched();
    for (int launch = 0; launch < 2; ++launch) {
      replayer.load(call, handle.get());
      require(cudaGraphLaunch(executable, queue) == cudaSuccess, "no launch");
      replayer.require_result();
    }
    cudaGraphExecDestroy(executable);
    cudaGraphDestroy(graph);
  }
}

// Each operator gets a process of its own, where no kernel has been loaded.
void every_operator_is_captured_as_its_first_call() {
  if (const int64_t number = setting("CULLKIT_STRESS_OPERATOR", -1); number >= 0) {
    return capture_and_replay(all_operators()[number]);
  }
  std::string pattern = "every_operator*";
  char* const arguments[] = {own_arguments[0], own_arguments[1], pattern.data(), nullptr};
  for (size_t number = 0; number < all_operators().size(); ++number) {
    setenv("CULLKIT_STRESS_OPERATOR", std::to_string(number).c_str(), 1);
    pid_t child = 0;
    require(posix_spawn(&child, "/proc/self/exe", nullptr, nullptr, arguments, environ) == 0,
            "no process");
  }
  unsetenv("CULLKIT_STRESS_OPERATOR");
  for (int result = 0; wait(&result) > 0;) require(result == 0, "an operator failed");
}

void gpu_memory_runs_out() {
  // One box, repeated until its workspace is over a terabyte.
  int64_t shape[] = {8, INT32_MAX, 4};
  int64_t repeated[] = {0, 0, 1};
  int64_t slots[] = {8, 1};
  void* memory = nullptr;
  require_ok(cull_buffer_create(target, CULL_MEMORY_DEVICE, 256, &memory));
  const DLTensor boxes{memory, target_device, 3, {kDLFloat, 32, 1}, shape, repeated, 0};
  const DLTensor scores{memory, target_device, 2, {kDLFloat, 32, 1}, shape, repeated, 0};
  const DLTensor indices{memory, target_device, 2, {kDLInt, 32, 1}, slots, nullptr, 64};
  const DLTensor counts{memory, target_device, 1, {kDLInt, 32, 1}, slots, nullptr, 128};
  const cull_nms_tensors tensors{sizeof tensors, &boxes,   &scores, nullptr, nullptr,
                                 nullptr,        &indices, &counts, nullptr};
  cull_nms* nms = nullptr;
  require_ok(cull_nms_create(target, nullptr, &nms));
  Replayer replayer(target, target_device);
  require(cull_nms_run(nms, &tensors, nullptr, 0, replayer.stream) == CULL_OUT_OF_MEMORY,
          cull_last_error());
  for (const Recording& call : some_of_each(1, 3000)) {
    void* buffer = nullptr;
    require(cull_buffer_create(target, CULL_MEMORY_DEVICE, size_t{1} << 44, &buffer) ==
                CULL_OUT_OF_MEMORY,
            cull_last_error());
    replay(replayer, call, create_operator(target, call).get(), true);
  }
  cull_nms_destroy(nms);
  require_ok(cull_buffer_destroy(target, memory));
}

// CUDA's manual only says that freeing may wait, and the Go binding depends on it.
void destroying_a_buffer_waits_for_the_device() {
  const Replayer replayer(target, target_device);
  const auto queue = static_cast<cudaStream_t>(replayer.stream);
  for (const int32_t kind : {CULL_MEMORY_DEVICE, CULL_MEMORY_PINNED}) {
    void* buffer = nullptr;
    require_ok(cull_buffer_create(target, kind, 256, &buffer));
    require(cudaLaunchHostFunc(
                queue, [](void*) { usleep(200000); }, nullptr) == cudaSuccess,
            "no work");
    require(cudaMemsetAsync(buffer, 0, 256, queue) == cudaSuccess, "no work");
    require_ok(cull_buffer_destroy(target, buffer));
    require(cudaStreamQuery(queue) == cudaSuccess, "work was still queued");
  }
}
#endif

template <void (*kTest)()>
void reported(void** /*state*/) {
  static std::string failure;
  try {
    return kTest();
  } catch (const std::runtime_error& error) {
    failure = error.what();
  }
  fail_msg("%s", failure.c_str());
}

// A release's library has a C++ runtime of its own, whose allocations heap.cpp cannot reach.
template <void (*kTest)()>
void on_the_shared_heap(void** state) {
  const int64_t before = live_allocations;
  cull_context* own = nullptr;
  assert_ok(cull_context_create(nullptr, &own));
  const bool shared = live_allocations != before;
  cull_context_destroy(own);
  if (!shared) skip();
  reported<kTest>(state);
}

}  // namespace

#define STRESS_TEST(name) \
  CMUnitTest { #name, reported<name>, nullptr, nullptr, nullptr }

int main(int argc, char** argv) {
  open_device(argc, argv);
  target = context;
  target_device = device;
  std::string cpu = "cpu";
  char* on_cpu[] = {argv[0], cpu.data()};
  open_device(2, on_cpu);

  const CMUnitTest tests[] = {
      STRESS_TEST(random_cases_equal_the_cpu),
      STRESS_TEST(tensors_have_their_declared_roles),
      STRESS_TEST(threads_share_handles),
      STRESS_TEST(the_count_of_threads_changes_nothing),
      CMUnitTest{"host_memory_runs_out", on_the_shared_heap<host_memory_runs_out>, nullptr, nullptr,
                 nullptr},
      STRESS_TEST(cycles_leak_nothing),
      STRESS_TEST(the_callers_float_modes_change_nothing)};
  int failures = cmocka_run_group_tests(tests, nullptr, nullptr);
#ifdef WITH_CUDA
  own_arguments = argv;
  const CMUnitTest gpu_tests[] = {STRESS_TEST(every_operator_is_captured_as_its_first_call),
                                  STRESS_TEST(gpu_memory_runs_out),
                                  STRESS_TEST(destroying_a_buffer_waits_for_the_device)};
  if (on_gpu()) failures += cmocka_run_group_tests(gpu_tests, nullptr, nullptr);
#endif
  cull_context_destroy(target);
  return failures + close_device(nullptr);
}
