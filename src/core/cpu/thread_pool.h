// Workers that help any number of callers. A caller does its own job, and workers that are free
// join in, so a call never waits for one that is asleep, busy or could not be started.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <vector>

namespace cull {

using RangeTask = std::function<void(int64_t first, int64_t end)>;

class ThreadPool {
 public:
  // Starts no thread.
  explicit ThreadPool(int64_t most_workers);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // A fork copies a pool without its workers, and perhaps locked. Such a pool can be neither used
  // nor destroyed.
  [[nodiscard]] bool is_from_before_a_fork() const;

  // Calls the task for ranges of `grain` that cover 0 to `tasks`, here and on up to `helpers`
  // workers. Throws what any of those calls threw.
  void run(int64_t tasks, int64_t grain, int64_t helpers, const RangeTask& task);

 private:
  struct Job;
  struct Worker;

  void offer(Job& job);
  void withdraw(Job& job);
  void wake(int count);
  void start_workers(size_t more);
  void serve(Worker& own);
  void await_offer(Worker& own);

  const uint64_t forks_at_birth_;
  std::vector<Worker> workers_;
  std::atomic<size_t> started_ = 0;
  std::atomic<bool> closing_ = false;
  std::mutex mutex_;  // for starting workers, and for a caller's sleep
  std::condition_variable finished_;
};

}  // namespace cull
