// The pool of workers and the count of cores. A public function cannot hold a task still or fake a
// container, so this program compiles those parts of the library's source.
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <latch>
#include <map>
#include <stdexcept>
#include <thread>

#include "core/cpu/cores.h"
#include "core/cpu/thread_pool.h"

extern "C" {
#include "support/harness.h"
}

namespace {

using namespace cull;

// Whether each task was done exactly once.
bool covers(ThreadPool& pool, int64_t tasks, int64_t grain, int64_t helpers) {
  std::vector<int> visits(tasks);
  pool.run(tasks, grain, helpers, [&](int64_t first, int64_t end) {
    for (; first < end; ++first) ++visits[first];
  });
  return std::ranges::count(visits, 1) == tasks;
}

// Calls the body once on each of `threads` threads, all of which must have come first.
template <class Body>
void meet(ThreadPool& pool, int64_t threads, const Body& body) {
  std::latch everyone(threads);
  pool.run(threads, 1, threads - 1, [&](int64_t /*first*/, int64_t /*end*/) {
    everyone.arrive_and_wait();
    body();
  });
}

void many_callers_share_the_workers(void** /*state*/) {
  ThreadPool pool(3);
  const auto call_often = [&] {
    bool all = true;
    for (int64_t i = 0; i < 500; ++i) all &= covers(pool, i, 1 + i % 7, 1 + i % 3);
    return all;
  };
  std::vector<std::future<bool>> callers(6);
  for (auto& caller : callers) caller = std::async(std::launch::async, call_often);
  for (auto& caller : callers) assert_true(caller.get());
}

void sleeping_workers_all_wake(void** /*state*/) {
  ThreadPool pool(7);
  for (int round = 0; round < 20; ++round) {
    std::atomic<int> came = 0;
    meet(pool, 8, [&] { ++came; });
    assert_int_equal(came, 8);
    usleep(round * 50);
  }
}

void a_call_does_not_wait_for_busy_workers(void** /*state*/) {
  ThreadPool pool(2);
  std::latch all_busy(3);
  std::latch all_done(3);
  std::atomic<int> covered = 0;
  meet(pool, 3, [&] {
    all_busy.arrive_and_wait();
    covered += covers(pool, 100, 3, 2) ? 1 : 0;
    all_done.arrive_and_wait();
  });
  assert_int_equal(covered, 3);
}

void a_worker_that_comes_free_joins_a_running_job(void** /*state*/) {
  ThreadPool pool(1);
  std::latch both_busy(3);
  std::latch may_finish(1);
  auto first_caller = std::async(std::launch::async, [&] {
    meet(pool, 2, [&] {
      both_busy.count_down();
      may_finish.wait();
    });
  });
  both_busy.arrive_and_wait();
  // The first range frees the worker, and the two that follow wait for each other.
  std::latch together(2);
  std::atomic<int> started = 0;
  pool.run(3, 1, 1, [&](int64_t /*first*/, int64_t /*end*/) {
    if (started++ > 0) return together.arrive_and_wait();
    may_finish.count_down();
    first_caller.get();
  });
  assert_int_equal(started, 3);
}

void a_workers_exception_reaches_the_caller(void** /*state*/) {
  ThreadPool pool(2);
  std::string caught;
  try {
    meet(pool, 3, [caller = std::this_thread::get_id()] {
      if (std::this_thread::get_id() != caller) throw std::runtime_error("from a worker");
    });
  } catch (const std::runtime_error& error) {
    caught = error.what();
  }
  assert_string_equal(caught.c_str(), "from a worker");
  assert_true(covers(pool, 100, 1, 2));
}

void only_workers_block_signals(void** /*state*/) {
  ThreadPool pool(2);
  std::atomic<int> blocking = 0;
  meet(pool, 3, [&] {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    blocking += sigismember(&blocked, SIGINT);
  });
  assert_int_equal(blocking, 2);
}

int64_t cores_given(const std::map<std::string, std::string>& files) {
  const auto root = std::filesystem::temp_directory_path() / ("cull" + std::to_string(getpid()));
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  const int64_t cores = cores_in_quota(root / "groups", root);
  std::filesystem::remove_all(root);
  return cores;
}

void the_tightest_quota_counts(void** /*state*/) {
  assert_int_equal(cores_given({}), kMostThreads);
  assert_int_equal(cores_given({{"groups", "0::/"}, {"cpu.max", "max 100000"}}), kMostThreads);
  assert_int_equal(cores_given({{"groups", "0::/"}, {"cpu.max", "250000 100000"}}), 3);
  assert_int_equal(cores_given({{"groups", "0::/"}, {"cpu.max", "1000 100000"}}), 1);
  assert_int_equal(cores_given({{"groups", "0::/pod/app"},
                                {"pod/cpu.max", "400000 100000"},
                                {"pod/app/cpu.max", "800000 100000"},
                                {"other/cpu.max", "100000 100000"}}),
                   4);
  for (const auto& [quota, cores] : std::map<std::string, int64_t>{{"-1", 1024}, {"200000", 2}}) {
    assert_int_equal(cores_given({{"groups", "5:cpuset:/\n4:cpu,cpuacct:/docker/a:b"},
                                  {"cpu/cpu.cfs_quota_us", quota},
                                  {"cpu/cpu.cfs_period_us", "100000"}}),
                     cores);
  }
}

}  // namespace

int main() {
  alarm(600);  // a fault here is a deadlock
  const CMUnitTest tests[] = {cmocka_unit_test(many_callers_share_the_workers),
                              cmocka_unit_test(sleeping_workers_all_wake),
                              cmocka_unit_test(a_call_does_not_wait_for_busy_workers),
                              cmocka_unit_test(a_worker_that_comes_free_joins_a_running_job),
                              cmocka_unit_test(a_workers_exception_reaches_the_caller),
                              cmocka_unit_test(only_workers_block_signals),
                              cmocka_unit_test(the_tightest_quota_counts)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
