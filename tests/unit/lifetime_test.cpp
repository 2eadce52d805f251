#include "mpid/event/lifetime.hpp"

#include <future>
#include <optional>

#include "mpid/daemon/work.hpp"
#include "tests/unit/catch.hpp"

namespace mpid {
namespace {

// Runs what has been posted so far.
void run_posted(Loop& loop) {
  const Lifetime lifetime;
  loop.post(lifetime, [&] { loop.stop(); });
  loop.run();
}

// Stops the loop when the last copy of the result is destroyed.
std::shared_ptr<void> stop_on_release(Loop& loop) {
  return {nullptr, [&loop](void*) { loop.stop(); }};
}

}  // namespace

TEST_CASE("a guarded callback gets its arguments while its owner lives, and does nothing afterwards") {
  std::optional<Lifetime> owner{std::in_place};
  int sum = 0;
  auto add = owner->guard([&](std::unique_ptr<int> number) { sum += *number; });
  add(std::make_unique<int>(1));
  owner.reset();
  add(std::make_unique<int>(2));
  CHECK(sum == 1);
}

TEST_CASE("a callback may destroy its owner, and a witness then shows it") {
  std::optional<Lifetime> owner{std::in_place};
  const Lifetime::Witness alive = owner->witness();
  std::string seen;
  owner->guard([&, text = std::string(100, 'x')] {
    CHECK(!alive.expired());
    owner.reset();
    CHECK(alive.expired());
    seen = text;
  })();
  CHECK(seen == std::string(100, 'x'));
}

TEST_CASE("a posted callback is dropped if an earlier one destroys its owner") {
  Loop loop;
  std::optional<Lifetime> owner{std::in_place};
  int calls = 0;
  for (int count = 0; count < 2; ++count) {
    loop.post(*owner, [&] {
      ++calls;
      owner.reset();
    });
  }
  run_posted(loop);
  CHECK(calls == 1);
}

TEST_CASE("the result of offloaded work reaches its owner only if that still lives") {
  Loop loop;
  std::optional<Lifetime> owner{std::in_place};
  int result = 0;
  loop.offload(
      *owner, [] { return std::make_unique<int>(7); },
      [&, stop = stop_on_release(loop)](std::unique_ptr<int> number) { result = *number; });
  const bool lives = GENERATE(true, false);
  if (!lives) owner.reset();
  loop.run();
  CHECK(result == (lives ? 7 : 0));
}

TEST_CASE("releasing a Work frees its callback, even while the task is still blocked") {
  Loop loop;
  std::promise<int> unblock;
  const auto captured = std::make_shared<int>();
  Work work = in_background(loop, [result = unblock.get_future().share()] { return result.get(); }, [captured](int) {});
  CHECK(captured.use_count() == 2);
  work.reset();
  CHECK(captured.use_count() == 1);
  unblock.set_value(0);
}

TEST_CASE("an observer is not called once its Work is released, by itself or by another") {
  Loop loop;
  Observers observers;
  std::string calls;
  Work first;
  Work second;
  first = observers.add([&] {
    first.reset();
    second.reset();
    calls += "first ";
  });
  second = observers.add([&] { calls += "second "; });
  const Work third = observers.add([&] { calls += "third "; });
  observers.notify(loop);
  observers.notify(loop);
  run_posted(loop);
  observers.notify(loop);
  run_posted(loop);
  CHECK(calls == "first third third third ");
}

}  // namespace mpid
