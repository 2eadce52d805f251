// Compares a call's buffers with the variables that they are, as the program's debug information has them.
//
// That takes microseconds, so it is done for the first few calls at each site, and for any with more data than before.
#pragma once

#include <vector>

#include "libmpi/check/postponed.hpp"
#include "libmpi/check/scopes.hpp"

namespace mpid::check {

class Variables {
 public:
  explicit Variables(Postponed& postponed) : postponed_(postponed) {}

  void check(const watch::Call& call);

 private:
  struct Seen {
    int calls = 0;
    Count most_bytes = 0;
  };

  void check(const watch::Call& call, const watch::Part& part, const std::vector<Variable>& variables) const;

  Postponed& postponed_;
  Scopes scopes_;
  std::vector<Seen> seen_;  // by site
};

}  // namespace mpid::check
