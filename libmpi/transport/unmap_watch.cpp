#include "libmpi/transport/unmap_watch.hpp"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <valgrind/valgrind.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string>

#include "libmpi/support/blocked_signals.hpp"
#include "mpid/base/text.hpp"

namespace mpid::transport {
namespace {

constexpr AddressRange all_addresses{0, UINTPTR_MAX};

std::uint64_t page_bytes() { return static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE)); }

// Before Linux 5.15, the end of one unmapping hid another from is_up_to_date(). An older kernel that has a feature of
// 5.18 has had its userfaultfd brought up to date by its distribution.
bool counts_unmappings(std::uint64_t features) {
  constexpr std::uint64_t exact_address_feature = 1 << 11;
  utsname system{};
  return (features & exact_address_feature) != 0 ||
         (::uname(&system) == 0 && ::strverscmp(system.release, "5.15") >= 0);
}

// The whole mappings that hold a range, if all are private and of no file. The kernel makes up this file as it is read,
// and a program's data comes early in it.
std::optional<AddressRange> anonymous_mappings_around(AddressRange range) {
  const Fd maps{::open("/proc/self/maps", O_RDONLY | O_CLOEXEC)};
  AddressRange found{range.start, range.start};
  std::string text;
  std::array<char, 2048> chunk{};
  for (ssize_t bytes = 0; (bytes = ::read(maps.get(), chunk.data(), chunk.size())) > 0;) {
    text.append(chunk.data(), static_cast<std::size_t>(bytes));
    for (std::size_t end = 0; (end = text.find('\n')) != std::string::npos; text.erase(0, end + 1)) {
      char* rest = nullptr;  // "START-END rw-p OFFSET DEVICE INODE NAME"
      const std::uintptr_t start = std::strtoull(text.c_str(), &rest, 16);
      const AddressRange mapping{start, std::strtoull(rest + 1, nullptr, 16)};
      if (mapping.end <= found.end) continue;
      const std::vector<std::string_view> words = split(std::string_view{text}.substr(0, end), " ");
      if (mapping.start > found.end || words.size() < 5 || words[1] != "rw-p" || words[4] != "0") return std::nullopt;
      found = {std::min(found.start, mapping.start), mapping.end};
      if (found.covers(range)) return found;
    }
  }
  return std::nullopt;
}

}  // namespace

// It is never destroyed: a forked child may keep the descriptor open, and unmapping would then wait for ever.
UnmapWatch* UnmapWatch::of_process() {
  static UnmapWatch& only = *new UnmapWatch;
  static const bool has_started = only.start();
  return has_started ? &only : nullptr;
}

bool UnmapWatch::start() {
  if (RUNNING_ON_VALGRIND != 0) return false;  // NOLINT(hicpp-no-assembler): it would complain of the call
  events_.reset(static_cast<int>(::syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | UFFD_USER_MODE_ONLY)));
  uffdio_api api{.api = UFFD_API,
                 .features = UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP};
  if (!events_ || ::ioctl(events_.get(), UFFDIO_API, &api) < 0 || !counts_unmappings(api.features)) return false;

  const BlockedSignals blocked;
  const auto main = [](void* watch) -> void* {
    static_cast<UnmapWatch*>(watch)->record_events();
    return nullptr;
  };
  pthread_t thread{};
  if (::pthread_create(&thread, nullptr, main, this) != 0) return false;
  ::pthread_setname_np(thread, "mpi-unmaps");  // idle_threads.cpp knows it by that
  ::pthread_detach(thread);
  own_page_ = Mapping{page_bytes()};
  return subscribe(AddressRange::of({own_page_.start(), page_bytes()}));
}

// Subscribing to a part of a mapping would split it in two, and the program could no longer mremap() it as one.
bool UnmapWatch::add(AddressRange range) {
  const std::optional<AddressRange> mappings = anonymous_mappings_around(range);
  return mappings && subscribe(*mappings);
}

// This mode reports faults only on pages that we have protected, and we protect none.
bool UnmapWatch::subscribe(AddressRange mappings) const {
  uffdio_register request{.range = {mappings.start, mappings.bytes()}, .mode = UFFDIO_REGISTER_MODE_WP};
  return ::ioctl(events_.get(), UFFDIO_REGISTER, &request) == 0;
}

// This changes nothing, but the kernel refuses it from the start of an unmapping until its event is read.
bool UnmapWatch::is_up_to_date() const {
  uffdio_writeprotect request{.range = {reinterpret_cast<std::uintptr_t>(own_page_.start()), page_bytes()},
                              .mode = UFFDIO_WRITEPROTECT_MODE_DONTWAKE};
  return ::ioctl(events_.get(), UFFDIO_WRITEPROTECT, &request) == 0;
}

// This changes nothing either. The kernel first demands that all of the range lies in one watched mapping, and then
// stops at the first page, which is there.
bool UnmapWatch::is_still_watched(AddressRange range) const {
  const std::uintptr_t start = range.start / page_bytes() * page_bytes();
  const std::uint64_t bytes = (range.end - start + page_bytes() - 1) / page_bytes() * page_bytes();
  uffdio_zeropage request{.range = {start, bytes}, .mode = UFFDIO_ZEROPAGE_MODE_DONTWAKE};
  return ::ioctl(events_.get(), UFFDIO_ZEROPAGE, &request) < 0 && errno == EEXIST;
}

void UnmapWatch::read_unmapped(FunctionRef<void(AddressRange)> visit) {
  std::unique_lock lock{mutex_};
  while (unread_count_ > 0) {
    const AddressRange range = unread_[--unread_count_];
    lock.unlock();
    visit(range);
    lock.lock();
  }
  has_unread_.store(false, std::memory_order_relaxed);
}

// Reading an event lets its thread go on, so that is done under the lock too.
void UnmapWatch::record_events() {
  pollfd ready{.fd = events_.get(), .events = POLLIN};
  while ((ready.revents & (POLLERR | POLLNVAL)) == 0) {
    if (::poll(&ready, 1, -1) <= 0) continue;
    const std::lock_guard lock{mutex_};
    uffd_msg message{};
    if (::read(events_.get(), &message, sizeof message) != sizeof message) continue;
    if (message.event == UFFD_EVENT_REMAP) {
      record({message.arg.remap.from, message.arg.remap.from + message.arg.remap.len});
    } else {
      record({message.arg.remove.start, message.arg.remove.end});
    }
  }
}

void UnmapWatch::record(AddressRange range) {
  if (unread_count_ < unread_.size()) {
    unread_[unread_count_++] = range;
  } else {
    unread_.back() = all_addresses;
  }
  has_unread_.store(true, std::memory_order_relaxed);
}

}  // namespace mpid::transport
