#pragma once

#include "libmpi/transport/remote_memory.hpp"
#include "libmpi/transport/verbs/connection.hpp"

namespace mpid::transport::verbs {

// Other processes' memory, through RDMA reads, writes and atomics. A copy that fails ends the job, so `done` gets only
// true.
class DeviceMemory final : public RemoteMemory {
 public:
  DeviceMemory(Shared& shared, Connections& connections);

  bool reaches(ProcessIndex process) override;
  Region expose(std::span<const std::byte> memory, Rights rights) override;
  void read(ProcessIndex process, const Buffer& into, RemoteAddress from, Done done) override;
  void write(ProcessIndex process, const Buffer& from, RemoteAddress to, Done done) override;

  bool has_atomics() const override;
  bool reaches_with_atomics(ProcessIndex process) override;
  void apply(ProcessIndex process, const Atomic& atomic, RemoteAddress word, std::uint64_t& found,
             const Done& done) override;

 private:
  Shared& shared_;
  Connections& connections_;
};

}  // namespace mpid::transport::verbs
