#pragma once

#include <optional>

#include "mpictl/display/json.hpp"
#include "mpictl/display/table.hpp"
#include "mpid/protocol/daemon.pb.h"

namespace mpid {

// Where the time and the data of a job that has run on our library went, over all its nodes.
class MpiFacts {
 public:
  static std::optional<MpiFacts> of(const protocol::JobInfo& job);

  void add_rows(Table& table) const;
  Json json() const;

 private:
  void add(const protocol::MpiUsage& node);
  double waiting_share() const;

  protocol::MpiUsage sum_;
};

}  // namespace mpid
