#include "core/cpu/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <exception>
#include <utility>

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

// The mutex is held too briefly to sleep for.
std::unique_lock<std::mutex> lock_soon(std::mutex& mutex) {
  std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock && !poll_until([&] { return lock.try_lock(); })) lock.lock();
  return lock;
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
      : task(task), grain(grain), seats(helpers), shares(helpers + 1) {
    const int64_t each = tasks / (helpers + 1), extra = tasks % (helpers + 1);
    for (int64_t i = 0, first = 0; i <= helpers; ++i) {
      shares[i].next = first;
      shares[i].end = first += each + (i < extra ? 1 : 0);
    }
  }

  void work(size_t home) noexcept {
    try {
      for (size_t i = 0; i < shares.size(); ++i) {
        auto& [next, end] = shares[(home + i) % shares.size()];
        for (int64_t first = 0; next < end && !failed && (first = next.fetch_add(grain)) < end;) {
          task(first, std::min(end, first + grain));
        }
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }

  const RangeTask& task;
  const int64_t grain;
  int64_t seats;  // for more workers
  Job* older = nullptr;
  std::vector<Share> shares;
  std::atomic<int64_t> helping = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
};

ThreadPool::ThreadPool(int64_t most_workers) : forks_at_birth_(forks) {
  workers_.reserve(most_workers);
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  offered_.notify_all();
  for (const pthread_t worker : workers_) pthread_join(worker, nullptr);
}

bool ThreadPool::is_from_before_a_fork() const { return forks != forks_at_birth_; }

void ThreadPool::run(int64_t tasks, int64_t grain, int64_t helpers, const RangeTask& task) {
  Job job(task, tasks, grain, helpers);
  offer(job);
  job.work(0);
  withdraw(job);
  if (job.failed) std::rethrow_exception(job.failure);
}

void ThreadPool::offer(Job& job) {
  auto lock = lock_soon(mutex_);
  job.older = std::exchange(jobs_, &job);
  const int64_t seats = seats_ += job.seats;
  const int64_t to_wake = std::min(job.seats, seats - polling_);
  start_workers(seats);
  lock.unlock();
  // Each worker that wakes wakes two more, which spares the caller most of those system calls.
  if (to_wake > 0) offered_.notify_one();
}

void ThreadPool::withdraw(Job& job) {
  auto lock = lock_soon(mutex_);
  Job** link = &jobs_;
  while (*link != &job) link = &(*link)->older;
  *link = job.older;
  seats_ -= job.seats;
  lock.unlock();
  const auto is_done = [&] { return job.helping == 0; };
  if (is_done() || poll_until(is_done)) return;
  lock.lock();
  finished_.wait(lock, is_done);
}

// A worker inherits the default float modes from the call that starts it. It blocks all signals,
// which are the program's to handle.
void ThreadPool::start_workers(int64_t count) {
  const size_t wanted = std::min<size_t>(count, workers_.capacity());
  if (workers_.size() >= wanted) return;
  const auto main = [](void* pool) -> void* {
    pthread_setname_np(pthread_self(), "cullkit");
    static_cast<ThreadPool*>(pool)->serve();
    return nullptr;
  };
  sigset_t all, callers;
  sigfillset(&all);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
  pthread_sigmask(SIG_SETMASK, &all, &callers);
  pthread_t worker{};
  while (workers_.size() < wanted && pthread_create(&worker, nullptr, main, this) == 0) {
    workers_.push_back(worker);
  }
  pthread_sigmask(SIG_SETMASK, &callers, nullptr);
}

void ThreadPool::serve() {
  const size_t number = started_++;
  while (Job* const job = take_seat()) {
    job->work(1 + number % (job->shares.size() - 1));
    // The job may be gone as soon as it has no helper.
    if (--job->helping > 0) continue;
    lock_soon(mutex_).unlock();
    finished_.notify_all();
  }
}

// Gives null once the pool closes.
ThreadPool::Job* ThreadPool::take_seat() {
  const auto is_wanted = [&] { return seats_ > 0 || closing_; };
  for (;;) {
    ++polling_;
    const bool was_wanted = poll_until(is_wanted);
    auto lock = lock_soon(mutex_);
    --polling_;
    // A worker that wakes too late for its job polls for the next.
    if (!was_wanted && !is_wanted()) offered_.wait(lock);
    if (closing_) return nullptr;
    Job* job = jobs_;
    while (job != nullptr && job->seats == 0) job = job->older;
    if (job == nullptr) continue;
    --job->seats;
    ++job->helping;
    const int64_t to_wake = std::min<int64_t>(--seats_ - polling_, 2);
    lock.unlock();
    for (int64_t i = 0; i < to_wake; ++i) offered_.notify_one();
    return job;
  }
}

}  // namespace cull
