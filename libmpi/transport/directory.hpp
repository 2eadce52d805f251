#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "libmpi/transport/process_id.hpp"

namespace mpid::transport {

// Gives each process that we know of its index. An index is never used again.
class Directory {
 public:
  Directory(std::uint64_t world, std::uint32_t world_size) : world_(world), world_size_(world_size) {}

  ProcessIndex size() const { return world_size_ + static_cast<ProcessIndex>(foreign_.size()); }
  bool is_foreign(ProcessIndex process) const { return process >= world_size_; }

  ProcessId id_of(ProcessIndex process) const {
    return is_foreign(process) ? foreign_[process - world_size_].id : ProcessId{world_, process};
  }

  std::optional<ProcessIndex> find(ProcessId id) const {
    if (id.world == world_ && id.rank < world_size_) return static_cast<ProcessIndex>(id.rank);
    const auto found = index_of_.find(id);
    return found == index_of_.end() ? std::nullopt : std::optional{found->second};
  }

  ProcessIndex find_or_add(ProcessId id) {
    if (const std::optional<ProcessIndex> known = find(id)) return *known;
    foreign_.push_back({id});
    return index_of_[id] = world_size_ + static_cast<ProcessIndex>(foreign_.size() - 1);
  }

  void add_holds(ProcessIndex process, int holds) {
    if (is_foreign(process)) foreign_[process - world_size_].holds += holds;
  }
  bool is_held(ProcessIndex process) const { return !is_foreign(process) || foreign_[process - world_size_].holds > 0; }

 private:
  struct Foreign {
    ProcessId id;
    int holds = 0;
  };

  std::uint64_t world_;
  std::uint32_t world_size_;
  std::vector<Foreign> foreign_;
  std::map<ProcessId, ProcessIndex> index_of_;
};

}  // namespace mpid::transport
