#pragma once

#include <cstdint>
#include <memory>

#include "libmpi/transport/remote_memory.hpp"

struct ibv_mr;

namespace mpid::transport::verbs {

enum class Use : std::uint8_t { own_device_reads, own_device_writes, peers_read, peers_read_and_write };

// The program's memory, pinned and known to the device for as long as this lives. It may be empty.
//
// None is ever cached: the program could unmap the memory behind our back, and the device would go on using the old
// pages. So one lives no longer than the transfer or window for which MPI was given the memory.
class Registration {
 public:
  Registration() = default;
  Registration(ibv_mr* region, std::uint64_t& budget_bytes);  // takes its size from the budget, and gives it back

  explicit operator bool() const { return region_ != nullptr; }
  std::uint32_t local_key() const;
  RemoteAddress remote() const;  // none if it is empty

 private:
  struct Release {
    std::uint64_t* budget_bytes;
    void operator()(ibv_mr* region) const;
  };

  std::unique_ptr<ibv_mr, Release> region_{nullptr, Release{nullptr}};
};

}  // namespace mpid::transport::verbs
