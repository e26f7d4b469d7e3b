#include "core/cpu/thread_pool.h"

#include <pthread.h>
#include <semaphore.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <exception>
#include <span>

namespace cull {
namespace {

std::atomic<uint64_t> forks = 0;
[[maybe_unused]] const int kCountsForks = pthread_atfork(nullptr, nullptr, [] { ++forks; });

// Waking a thread takes tens of microseconds, so one that expects work soon polls for about as
// long. That carries it from one stage of a call to the next.
template <class Condition>
bool poll_until(const Condition& holds) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds kPatience{100};
  constexpr int kPollsBetweenClocks = 32;
  for (const auto deadline = Clock::now() + kPatience; Clock::now() < deadline;) {
    for (int i = 0; i < kPollsBetweenClocks; ++i) {
      if (holds()) return true;
#ifdef __x86_64__
      __builtin_ia32_pause();
#endif
    }
  }
  return false;
}

}  // namespace

// Each thread starts on a share of its own, and then helps with the others. So calls on the same
// arrays tend to find them in each core's cache.
struct ThreadPool::Job {
  struct alignas(64) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  Job(const RangeTask& task, int64_t tasks, int64_t grain, int64_t helpers)
      : task(task), grain(grain), free_seats(helpers), shares(helpers + 1), seats_left(helpers) {
    const int64_t each = tasks / (helpers + 1), extra = tasks % (helpers + 1);
    for (int64_t i = 0, first = 0; i <= helpers; ++i) {
      shares[i].next = first;
      shares[i].end = first += each + (i < extra ? 1 : 0);
    }
  }

  template <class Between>
  void work(size_t home, const Between& between_ranges) noexcept {
    try {
      for (size_t i = 0; i < shares.size(); ++i) {
        auto& [next, end] = shares[(home + i) % shares.size()];
        for (int64_t first = 0; next < end && !failed && (first = next.fetch_add(grain)) < end;) {
          task(first, std::min(end, first + grain));
          between_ranges();
        }
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }

  const RangeTask& task;
  const int64_t grain;
  int64_t free_seats;  // which no worker has been offered
  std::vector<Share> shares;
  std::atomic<int64_t> seats_left;  // which no worker has left, and the caller has not taken back
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
};

// Each worker polls a line of the cache of its own. Behind one lock, a dozen of them would take
// longer to find their seats than many calls last.
struct alignas(64) ThreadPool::Worker {
  Worker() { sem_init(&alarm, 0, 0); }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { sem_destroy(&alarm); }

  [[nodiscard]] bool has_offer() const {
    const void* const seen = desk;
    return seen != nullptr && seen != this;
  }

  // Says whether the worker was asleep.
  bool wake() { return is_asleep && is_asleep.exchange(false) && sem_post(&alarm) == 0; }

  // Null while the worker is free, a job that is offered, or the worker itself once it has taken
  // one.
  std::atomic<void*> desk = nullptr;
  std::atomic<bool> is_asleep = false;
  sem_t alarm{};
  pthread_t thread{};
  ThreadPool* pool = nullptr;
};

ThreadPool::ThreadPool(int64_t most_workers) : forks_at_birth_(forks), workers_(most_workers) {}

ThreadPool::~ThreadPool() {
  closing_ = true;
  const std::span started(workers_.data(), started_.load());
  for (Worker& worker : started) worker.wake();
  for (const Worker& worker : started) pthread_join(worker.thread, nullptr);
}

bool ThreadPool::is_from_before_a_fork() const { return forks != forks_at_birth_; }

void ThreadPool::run(int64_t tasks, int64_t grain, int64_t helpers, const RangeTask& task) {
  Job job(task, tasks, grain, helpers);
  offer(job);
  if (job.free_seats > 0 && started_ < workers_.size()) {
    start_workers(job.free_seats);
    offer(job);
  }
  job.work(0, [&] { offer(job); });
  withdraw(job);
  if (job.failed) std::rethrow_exception(job.failure);
}

void ThreadPool::offer(Job& job) {
  bool needs_waking = false;
  for (size_t i = 0; job.free_seats > 0 && i < started_; ++i) {
    void* free = nullptr;
    if (!workers_[i].desk.compare_exchange_strong(free, &job)) continue;
    --job.free_seats;
    needs_waking |= workers_[i].is_asleep;
  }
  // Each worker that wakes wakes two more, which spares the caller most of those system calls.
  if (needs_waking) wake(1);
}

void ThreadPool::withdraw(Job& job) {
  int64_t unused = job.free_seats;
  for (size_t i = 0; job.seats_left > unused && i < started_; ++i) {
    void* offered = &job;
    std::atomic<void*>& desk = workers_[i].desk;
    if (desk == offered && desk.compare_exchange_strong(offered, nullptr)) ++unused;
  }
  job.seats_left -= unused;
  const auto is_done = [&] { return job.seats_left == 0; };
  if (is_done() || poll_until(is_done)) return;
  std::unique_lock lock(mutex_);
  finished_.wait(lock, is_done);
}

void ThreadPool::wake(int count) {
  for (size_t i = 0; count > 0 && i < started_; ++i) {
    if (workers_[i].has_offer() && workers_[i].wake()) --count;
  }
}

// A worker inherits the default float modes from the call that starts it. It blocks all signals,
// which are the program's to handle.
void ThreadPool::start_workers(size_t more) {
  const auto main = [](void* given) -> void* {
    pthread_setname_np(pthread_self(), "cullkit");
    Worker& own = *static_cast<Worker*>(given);
    own.pool->serve(own);
    return nullptr;
  };
  const std::lock_guard lock(mutex_);
  sigset_t all, callers;
  sigfillset(&all);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
  pthread_sigmask(SIG_SETMASK, &all, &callers);
  for (const size_t wanted = std::min(started_ + more, workers_.size()); started_ < wanted;
       ++started_) {
    Worker& worker = workers_[started_];
    worker.pool = this;
    if (pthread_create(&worker.thread, nullptr, main, &worker) != 0) break;
  }
  pthread_sigmask(SIG_SETMASK, &callers, nullptr);
}

void ThreadPool::serve(Worker& own) {
  const size_t number = &own - workers_.data();
  while (!closing_) {
    await_offer(own);
    void* offered = own.desk;
    if (offered == nullptr || !own.desk.compare_exchange_strong(offered, &own)) continue;
    Job& job = *static_cast<Job*>(offered);
    job.work(1 + number % (job.shares.size() - 1), [] {});
    own.desk = nullptr;
    // The job may be gone as soon as its last seat is left.
    if (--job.seats_left > 0) continue;
    const std::lock_guard lock(mutex_);
    finished_.notify_all();
  }
}

// May return without one: a worker that wakes too late for its job polls for the next.
void ThreadPool::await_offer(Worker& own) {
  const auto is_wanted = [&] { return own.has_offer() || closing_; };
  if (poll_until(is_wanted)) return;
  own.is_asleep = true;
  if (is_wanted() && own.is_asleep.exchange(false)) return;
  while (sem_wait(&own.alarm) != 0) continue;
  wake(2);
}

}  // namespace cull
