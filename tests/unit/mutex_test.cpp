#include "libmpi/support/mutex.hpp"

#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "tests/unit/catch.hpp"

using mpid::Mutex;

TEST_CASE("more threads than cores lose no update") {
  constexpr int threads = 16;
  constexpr int turns = 20000;
  Mutex mutex;
  int count = 0;
  {
    std::vector<std::jthread> all(threads);
    for (std::jthread& thread : all) {
      thread = std::jthread([&] {
        for (int turn = 0; turn < turns; ++turn) {
          const std::lock_guard guard(mutex);
          const int seen = count;
          if (turn % 5000 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
          count = seen + 1;
        }
      });
    }
  }
  CHECK(count == threads * turns);
  CHECK(!mutex.is_contended());
  CHECK(mutex.try_lock());
  CHECK(!mutex.try_lock());
}

TEST_CASE("a thread that takes the mutex again at once starves no other") {
  constexpr int most_turns = 1000;
  Mutex mutex;
  bool other_has_had_it = false;
  mutex.lock();
  const std::jthread other([&] {
    const std::lock_guard guard(mutex);
    other_has_had_it = true;
  });
  while (!mutex.is_contended()) std::this_thread::yield();
  for (int turn = 0; turn < most_turns && !other_has_had_it; ++turn) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    mutex.unlock();
    mutex.lock();
  }
  CHECK(other_has_had_it);
  mutex.unlock();
}
