// The calls of one caller that are being served.
#pragma once

#include <map>
#include <utility>

#include "mpid/daemon/mesh/calls.hpp"
#include "mpid/event/lifetime.hpp"

namespace mpid {

class OpenCalls {
 public:
  OpenCalls(Loop& loop, const Serve& serve) : loop_(loop), serve_(serve) {}

  void open(const protocol::Call& call, const std::string& caller, Respond send) {
    const std::uint64_t id = call.id();
    works_[id] = nullptr;
    Work work = serve_(call, caller, lifetime_.guard([this, id, send = std::move(send)](protocol::Answer answer) {
      const auto found = works_.find(id);
      if (found == works_.end()) return;
      if (!answer.more()) loop_.release_later(std::move(works_.extract(found).mapped()));
      answer.set_id(id);
      send(std::move(answer));
    }));
    if (works_.contains(id)) works_[id] = std::move(work);
  }

  void abandon(std::uint64_t id) { works_.erase(id); }
  bool empty() const { return works_.empty(); }
  const Lifetime& lifetime() const { return lifetime_; }

 private:
  Loop& loop_;
  const Serve& serve_;
  std::map<std::uint64_t, Work> works_;
  Lifetime lifetime_;
};

}  // namespace mpid
