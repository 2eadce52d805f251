#pragma once

#include <cstdint>
#include <vector>

#include "libmpi/transport/remote_memory.hpp"
#include "libmpi/transport/shm/segment.hpp"

namespace mpid::transport {

// The private memory of this node's other ranks, through process_vm_readv(2), as far as the kernel allows it.
class KernelMemory final : public RemoteMemory {
 public:
  explicit KernelMemory(const Segment& segment);

  void publish_mark();  // lets the other ranks find out whether they reach ours

  bool reaches(ProcessIndex process) override;
  Region expose(std::span<const std::byte> memory, Rights rights) override;
  void read(ProcessIndex process, const Buffer& into, RemoteAddress from, Done done) override;
  void write(ProcessIndex process, const Buffer& from, RemoteAddress to, Done done) override;
  bool is_waiting(ProcessIndex process) const override;
  bool is_slow_between(const std::byte* into, RemoteAddress from) const override;

 private:
  enum class Access : std::uint8_t { unknown, granted, denied };

  bool has_exited(ProcessIndex process) const;
  pid_t pid_of(ProcessIndex process) const;

  const Segment& segment_;
  std::uint64_t mark_ = 0;
  std::vector<Access> access_;  // by local rank
};

}  // namespace mpid::transport
