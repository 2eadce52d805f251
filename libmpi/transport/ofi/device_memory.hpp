#pragma once

#include "libmpi/transport/ofi/connection.hpp"

namespace mpid::transport::ofi {

using Connections = std::unordered_map<ProcessIndex, Connection>;

// Other processes' memory, through the provider. A copy that fails ends the job, so `done` gets only true.
class DeviceMemory final : public RemoteMemory {
 public:
  DeviceMemory(const Endpoint& endpoint, Connections& connections);

  bool reaches(ProcessIndex process) override;
  Region expose(std::span<const std::byte> memory, Rights rights) override;
  void read(ProcessIndex process, const Buffer& into, RemoteAddress from, Done done) override;
  void write(ProcessIndex process, const Buffer& from, RemoteAddress to, Done done) override;

  bool has_atomics() const override { return Atomics::are_offered_by(endpoint_); }
  bool reaches_with_atomics(ProcessIndex process) override { return reaches(process); }
  void apply(ProcessIndex process, const Atomic& atomic, RemoteAddress word, std::uint64_t& found,
             const Done& done) override;

 private:
  const Endpoint& endpoint_;
  Connections& connections_;
};

}  // namespace mpid::transport::ofi
