#include "mpid/containment/systemd/slice.hpp"

#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>

#include "mpid/base/file.hpp"
#include "mpid/containment/systemd/manager_call.hpp"
#include "mpid/event/blocking_io.hpp"

namespace mpid::slice {
namespace {

constexpr const char* drop_ins = "/run/systemd/system/mpid.slice.d";
constexpr unsigned percent_in_unit_file = 5;
constexpr std::uint64_t timeout_microseconds = 3'000'000;

std::string drop_in_for(MemoryShare reserved) {
  if (reserved.bytes == 0 && reserved.percent == percent_in_unit_file) return {};
  struct sysinfo system{};
  ::sysinfo(&system);
  const std::uint64_t total = std::uint64_t{system.totalram} * system.mem_unit;
  const std::uint64_t kept = std::min(reserved.of(total), total / 100 * 99);
  return fmt::format("# From mpid's setting reserved_memory.\n[Slice]\nMemoryMax={}\n",
                     kept == 0 ? "infinity" : std::to_string(total - kept));
}

}  // namespace

Result<bool> reserve_memory(MemoryShare reserved) {
  const std::string path = fmt::format("{}/00-reserved-memory.conf", drop_ins);
  const std::string wanted = drop_in_for(reserved);
  const Result<std::string> present = read_file(path, 4096);
  if ((present ? *present : "") == wanted) return false;
  if (wanted.empty()) return ::unlink(path.c_str()) == 0 ? Result<bool>{true} : errno_error("remove {}", path);
  ::mkdir(drop_ins, 0755);
  const Fd file{::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644)};
  if (!file) return errno_error("{}", path);
  const Result<void> written = write_blocking(file.get(), wanted);
  return written ? Result<bool>{true} : written.error().context("{}", path);
}

Result<std::vector<std::uint32_t>> allowed_cpus() {
  sd_bus* bus = nullptr;
  sd_bus_message* reply = nullptr;
  const void* mask = nullptr;
  std::size_t bytes = 0;
  int status = connect_to_manager(&bus);
  if (status >= 0) status = sd_bus_set_method_call_timeout(bus, timeout_microseconds);
  if (status >= 0) {
    status = sd_bus_get_property(bus, "org.freedesktop.systemd1", "/org/freedesktop/systemd1/unit/mpid_2eslice",
                                 "org.freedesktop.systemd1.Slice", "AllowedCPUs", nullptr, &reply, "ay");
  }
  if (status >= 0) status = sd_bus_message_read_array(reply, 'y', &mask, &bytes);
  std::vector<std::uint32_t> cpus;
  for (std::uint32_t cpu = 0; cpu < bytes * 8; ++cpu) {
    if ((static_cast<const std::uint8_t*>(mask)[cpu / 8] >> (cpu % 8) & 1) != 0) cpus.push_back(cpu);
  }
  sd_bus_message_unref(reply);
  sd_bus_close_unref(bus);
  if (status < 0) return Error{std::strerror(-status), -status}.context("ask systemd for {}", name);
  return cpus;
}

}  // namespace mpid::slice
