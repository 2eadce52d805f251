#pragma once

#include <span>

#include "mpid/base/rank_wire.hpp"
#include "mpid/protocol/stacks.pb.h"
#include "mpid/supervisor/common/tool_process.hpp"

namespace mpid {

// One run of mpid-stacks (stacks.proto).
class LookupProcess : ToolProcess {
 public:
  LookupProcess(Loop& loop, protocol::Lookup lookup, std::chrono::milliseconds limit,
                std::function<void(const Result<protocol::Found>&)> done)
      : ToolProcess(loop, "mpid-stacks", with_timeout(std::move(lookup), limit), limit, parsing(std::move(done))) {}

 private:
  static std::string with_timeout(protocol::Lookup lookup, std::chrono::milliseconds limit) {
    lookup.set_timeout_ms(static_cast<std::uint32_t>(limit.count() * 3 / 4));
    return lookup.SerializeAsString();
  }
};

inline void add_callers(protocol::Lookup& lookup, std::span<const wire::CodeAddress> callers) {
  protocol::Lookup::Callers& added = *lookup.add_callers();
  for (const wire::CodeAddress& caller : callers) {
    protocol::Lookup::Address& address = *added.add_addresses();
    address.set_file(caller.file);
    address.set_address(caller.address);
    address.set_name(caller.name);
  }
}

}  // namespace mpid
