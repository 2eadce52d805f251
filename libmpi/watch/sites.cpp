#include "libmpi/watch/sites.hpp"

#include <sys/mman.h>

#include <array>
#include <cstring>
#include <map>

#include "libmpi/p2p/engine.hpp"
#include "libmpi/p2p/processes.hpp"
#include "libmpi/support/callers.hpp"
#include "libmpi/support/clock.hpp"
#include "libmpi/support/python.hpp"
#include "mpid/base/hash.hpp"

namespace mpid::watch {
namespace {

using Sites = decltype(recording::Recording::sites);

constexpr SiteIndex elsewhere = 0;

struct Slot {
  std::uint64_t place;  // a return address, or the hash of a line of Python
  const char* function;
  SiteIndex site;
  bool is_in_mpi4py;
};

constexpr int slot_bits = 13;
static_assert(1 << slot_bits == 2 * Sites::capacity);
std::array<Slot, 1 << slot_bits> slots;  // open addressing; it is never more than half full

std::uint32_t add_text(std::string_view text) {
  static auto& known = *new std::map<std::string, std::uint32_t, std::less<>>;
  if (const auto found = known.find(text); found != known.end()) return found->second;
  auto& [size, letters] = own_recording->text;
  if (size + text.size() >= letters.size()) return 0;
  const auto offset = static_cast<std::uint32_t>(size);
  size += text.copy(&letters[offset], text.size()) + 1;
  return known.emplace(text, offset).first->second;
}

SiteIndex add_site(std::string_view function, const wire::CodeAddress& code) {
  Sites& sites = own_recording->sites;
  sites.rows[sites.size] = {.function = add_text(function),
                            .file = add_text(code.file),
                            .name = add_text(code.name),
                            .address = code.address};
  return static_cast<SiteIndex>(sites.size++);
}

[[gnu::noinline]] const Slot& fill(Slot& slot, std::uint64_t place, const char* function,
                                   const wire::CodeAddress& code) {
  return slot = {place, function, add_site(function, code), is_in_mpi4py(code)};
}

const Slot& find_slot(std::uint64_t place, const char* function, const auto& locate) {
  static constexpr Slot no_room{.site = elsewhere};
  const std::uint64_t hash = (place ^ reinterpret_cast<std::uintptr_t>(function)) * 0x9e3779b97f4a7c15;
  for (std::size_t index = hash >> (64 - slot_bits);; index = (index + 1) % slots.size()) {
    Slot& slot = slots[index];
    if (slot.place == place && slot.function == function) return slot;
    if (slot.function != nullptr) continue;
    return own_recording->sites.size < Sites::capacity ? fill(slot, place, function, locate()) : no_room;
  }
}

[[gnu::noinline]] SiteIndex find_python_site(const char* function, SiteIndex native) {
  const std::string line = current_python_line();
  return line.empty() ? native
                      : find_slot(stable_hash(line), function, [&] { return wire::CodeAddress{.name = line}; }).site;
}

}  // namespace

void open_recording() {
  const Fd file = std::move(p2p::engine.launcher->recording);
  void* area = ::mmap(nullptr, sizeof(recording::Recording), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(),
                      static_cast<off_t>(p2p::welcome().recording_offset));
  if (area == MAP_FAILED) fail(ErrorCode::other, "cannot map the recording of this rank: {}", std::strerror(errno));
  own_recording = static_cast<recording::Recording*>(area);
  add_text("");
  add_site("other calls", {});
  own_recording->summary.began_ns = own_recording->summary.latest_ns = monotonic_ns();
  own_recording->summary.version = recording::version;
}

std::size_t share_of(std::size_t budget, std::size_t least, std::size_t most) {
  return std::clamp(budget / p2p::world_size(), least, most);
}

SiteIndex find_site(const void* return_address, const char* function) {
  const auto address = reinterpret_cast<std::uintptr_t>(return_address);
  const Slot& slot = find_slot(address, function, [address] { return locate_code(address - 1); });
  return slot.is_in_mpi4py ? find_python_site(function, slot.site) : slot.site;
}

std::string_view function_at(SiteIndex site) {
  return own_recording->text_at(own_recording->sites.rows[site].function);
}

wire::CodeAddress code_at(SiteIndex site) {
  const recording::Site& row = own_recording->sites.rows[site];
  return {std::string{own_recording->text_at(row.file)}, row.address, std::string{own_recording->text_at(row.name)}};
}

}  // namespace mpid::watch
