// Which threads may call what, and at the same time as which others.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "libmpi/check/check.hpp"
#include "libmpi/watch/call.hpp"

namespace mpid::check {

class Threads {
 public:
  explicit Threads(Process process) : process_(process) {}

  void limit(bool to_main) { limit_ = to_main ? Limit::main_only : Limit::one_at_a_time; }

  void begin(const watch::Call& call);
  void end(const watch::Call& call);

 private:
  enum class Limit : std::uint8_t { none, one_at_a_time, main_only };

  bool is_limited() const;
  void check_level(const watch::Call& call);
  void check_beside(const watch::Call& call, const watch::Call& other) const;

  Process process_;
  Limit limit_ = Limit::none;
  // Below MPI_THREAD_MULTIPLE the engine's lock keeps no two threads of the program apart, so this needs none.
  std::atomic<std::int64_t> only_site_ = -1;
  std::vector<const watch::Call*> under_way_;  // where it does keep them apart
};

}  // namespace mpid::check
