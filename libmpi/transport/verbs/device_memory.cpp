#include "libmpi/transport/verbs/device_memory.hpp"

#include "libmpi/support/memcheck.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::transport::verbs {
namespace {

struct RegistrationPin final : Region::Pin {
  explicit RegistrationPin(Registration registration) : registration(std::move(registration)) {}
  Registration registration;
};

}  // namespace

DeviceMemory::DeviceMemory(Device& device, Connections& connections)
    : RemoteMemory(Copier::device, TransportKind::verbs, tuning.device.min_registered_bytes),
      device_(device),
      connections_(connections) {}

bool DeviceMemory::reaches(ProcessIndex process) {
  const auto found = connections_.find(process);
  return found != connections_.end() && found->second.is_ready();
}

Region DeviceMemory::expose(std::span<const std::byte> memory, Rights rights) {
  const bool is_written = rights == Rights::read_and_write;
  if (is_written) mark_as_written(memory.data(), memory.size());
  Registration registration = device_.register_memory(memory, is_written ? Use::peers_read_and_write : Use::peers_read);
  const RemoteAddress start = registration.remote();
  return {start, std::make_unique<RegistrationPin>(std::move(registration))};
}

void DeviceMemory::read(ProcessIndex process, const Buffer& into, RemoteAddress from, Done done) {
  connections_.at(process).copy(Copies::Direction::read, into, from, std::move(done));
}

void DeviceMemory::write(ProcessIndex process, const Buffer& from, RemoteAddress to, Done done) {
  connections_.at(process).copy(Copies::Direction::write, from, to, std::move(done));
}

}  // namespace mpid::transport::verbs
