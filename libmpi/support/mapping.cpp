#include "libmpi/support/mapping.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <array>
#include <string>
#include <string_view>

namespace mpid::inline support {
namespace {

std::string file_name(std::uint64_t name) { return fmt::format("mpid-shared-{:016x}", name); }

// The kernel lets a file in memory outgrow the machine, and answers one that outgrows the user's limit with a signal.
bool file_may_have(std::uint64_t bytes) {
  struct sysinfo machine{};
  rlimit limit{};
  if (::sysinfo(&machine) != 0 || ::getrlimit(RLIMIT_FSIZE, &limit) != 0) return false;
  return bytes / machine.mem_unit <= machine.totalram + machine.totalswap && bytes <= limit.rlim_cur;
}

}  // namespace

SharedFile SharedFile::create() {
  SharedFile shared;
  if (::getrandom(&shared.address_.name, sizeof shared.address_.name, 0) < 0) return shared;
  shared.file_.reset(::memfd_create(file_name(shared.address_.name).c_str(), MFD_CLOEXEC));
  shared.address_.pid = ::getpid();
  shared.address_.descriptor = shared.file_.get();
  return shared;
}

SharedFile SharedFile::open(const Address& address) {
  SharedFile shared;
  const std::string path = fmt::format("/proc/{}/fd/{}", address.pid, address.descriptor);
  std::array<char, 64> link{};
  if (::readlink(path.c_str(), link.data(), link.size() - 1) < 0) return shared;
  if (!std::string_view(link.data()).starts_with("/memfd:" + file_name(address.name))) return shared;
  shared.file_.reset(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  shared.address_ = address;
  return shared;
}

Mapping::Mapping(std::uint64_t bytes) : bytes_(bytes) { map(MAP_PRIVATE | MAP_ANONYMOUS, -1); }

// All who map the file give it the same size, so none has to wait for another to do it.
Mapping::Mapping(const SharedFile& file, std::uint64_t bytes) : bytes_(bytes) {
  if (file.descriptor() < 0 || !file_may_have(bytes)) return;
  if (::ftruncate(file.descriptor(), static_cast<off_t>(bytes)) == 0) map(MAP_SHARED, file.descriptor());
}

Mapping::~Mapping() {
  if (start_ != nullptr) ::munmap(start_, bytes_);
}

void Mapping::map(int flags, int descriptor) {
  void* start = ::mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, flags, descriptor, 0);
  if (start != MAP_FAILED) start_ = static_cast<std::byte*>(start);
}

}  // namespace mpid::inline support
