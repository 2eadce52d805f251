#pragma once

#include <optional>

#include "mpictl/display/json.hpp"
#include "mpictl/display/table.hpp"
#include "mpid/protocol/daemon.pb.h"

namespace mpid {

// A job's time in MPI and its bytes by transport, summed over its nodes. Only jobs on our library have them.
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
