#include "libmpi/transport/ofi/device_memory.hpp"

#include "libmpi/support/memcheck.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::transport::ofi {

DeviceMemory::DeviceMemory(const Endpoint& endpoint, Connections& connections)
    : RemoteMemory(Copier::device, TransportKind::ofi, tuning.device.min_registered_bytes),
      endpoint_(endpoint),
      connections_(connections) {}

bool DeviceMemory::reaches(ProcessIndex process) {
  const auto found = connections_.find(process);
  return found != connections_.end() && found->second.is_ready();
}

Region DeviceMemory::expose(std::span<const std::byte> memory, Rights rights) {
  if (memory.empty()) return {};
  const bool is_written = rights == Rights::read_and_write;
  if (is_written) mark_as_written(memory.data(), memory.size());
  Result<Registration> made = endpoint_.register_memory(memory, FI_REMOTE_READ | (is_written ? FI_REMOTE_WRITE : 0));
  if (!made) return {};
  const RemoteAddress start = endpoint_.address_for_peers(*made, memory.data());
  return {start, std::make_unique<Registration>(std::move(*made))};
}

void DeviceMemory::read(ProcessIndex process, const Buffer& into, RemoteAddress from, Done done) {
  connections_.at(process).copy(Copies::Direction::read, into, from, std::move(done));
}

void DeviceMemory::write(ProcessIndex process, const Buffer& from, RemoteAddress to, Done done) {
  connections_.at(process).copy(Copies::Direction::write, from, to, std::move(done));
}

void DeviceMemory::apply(ProcessIndex process, const Atomic& atomic, RemoteAddress word, std::uint64_t& found,
                         const Done& done) {
  connections_.at(process).apply(atomic, word, found, done);
}

}  // namespace mpid::transport::ofi
