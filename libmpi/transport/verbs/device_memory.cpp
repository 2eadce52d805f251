#include "libmpi/transport/verbs/device_memory.hpp"

#include <algorithm>

#include "libmpi/support/memcheck.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::transport::verbs {
namespace {

struct RegistrationPin final : Region::Pin {
  explicit RegistrationPin(Registration registration) : registration(std::move(registration)) {}
  Registration registration;
};

}  // namespace

DeviceMemory::DeviceMemory(Shared& shared, Connections& connections)
    : RemoteMemory(Copier::device, TransportKind::verbs, tuning.device.min_registered_bytes),
      shared_(shared),
      connections_(connections) {}

bool DeviceMemory::reaches(ProcessIndex process) {
  const auto found = connections_.find(process);
  return found != connections_.end() && found->second.is_ready();
}

Region DeviceMemory::expose(std::span<const std::byte> memory, Rights rights) {
  const bool is_written = rights == Rights::read_and_write;
  if (is_written) mark_as_written(memory.data(), memory.size());
  Registration registration = shared_.registrar.register_memory(memory, is_written ? Use::window : Use::peers_read);
  const RemoteAddress start = registration.remote(memory.data());
  return {start, std::make_unique<RegistrationPin>(std::move(registration))};
}

void DeviceMemory::read(ProcessIndex process, const Buffer& into, RemoteAddress from, Done done) {
  connections_.at(process).copy({Copies::Kind::read, into, from, std::move(done)});
}

void DeviceMemory::write(ProcessIndex process, const Buffer& from, RemoteAddress to, Done done) {
  connections_.at(process).copy({Copies::Kind::write, from, to, std::move(done)});
}

bool DeviceMemory::has_atomics() const { return std::ranges::all_of(shared_.devices, &Device::has_atomics); }

bool DeviceMemory::reaches_with_atomics(ProcessIndex process) {
  return reaches(process) && connections_.at(process).prepare_atomics();
}

void DeviceMemory::apply(ProcessIndex process, const Atomic& atomic, RemoteAddress word, std::uint64_t& found,
                         const Done& done) {
  connections_.at(process).copy({Copies::Kind::atomic, bytes_of(found), word, done, atomic});
}

}  // namespace mpid::transport::verbs
