#include "libmpi/memory/driver.hpp"

#include <link.h>
#include <unistd.h>

#include <string_view>

#include "libmpi/memory/cuda.hpp"

namespace mpid::memory {
namespace {

constinit void* always_a_library = static_cast<void*>(&always_a_library);
constinit std::atomic<const cuda::Driver*> driver = nullptr;
constinit std::atomic<std::uint64_t> searched_loads = 0;  // how often the linker had loaded one, at the last search

const cuda::Driver& load_driver() {
  static const auto& loaded = *new cuda::Driver;
  return loaded;
}

// Only the first library is looked at, unless one has been loaded since the last time.
bool has_driver_appeared() {
  struct Search {
    std::uint64_t loads = 0;
    bool has_found = false;
  } search;
  ::dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* argument) {
        auto& [loads, has_found] = *static_cast<Search*>(argument);
        loads = library->dlpi_adds;
        if (loads == searched_loads.load(std::memory_order_relaxed)) return 1;
        const std::string_view path = library->dlpi_name;
        has_found = path.substr(path.rfind('/') + 1).starts_with("libcuda.so");
        return has_found ? 1 : 0;
      },
      &search);
  if (!search.has_found) searched_loads.store(search.loads, std::memory_order_relaxed);
  return search.has_found;
}

// The linker's lock is held during the callback, so the list stands still.
link_map* last_library() {
  link_map* last = nullptr;
  ::dl_iterate_phdr(
      [](dl_phdr_info* /*library*/, std::size_t /*size*/, void* argument) {
        link_map*& found = *static_cast<link_map**>(argument);
        for (link_map* each = _r_debug.r_map; each != nullptr; each = each->l_next) found = each;
        return 1;
      },
      static_cast<void*>(&last));
  return last;
}

const link_map* const last_loaded_with_us = last_library();

}  // namespace

constinit std::atomic<void* const*> next_library = &always_a_library;

const cuda::Driver* loaded_driver() {
  if (const cuda::Driver* known = driver.load(std::memory_order_acquire)) return known;
  if (!has_driver_appeared()) return nullptr;
  driver.store(&load_driver(), std::memory_order_release);
  return &load_driver();
}

// Our reference keeps the library that we watch from being unloaded. So it may not be a plug-in of the program's.
void load_for_good(void (*load)()) {
  const link_map* before = last_library();
  load();
  const link_map* last = last_library();
  if ((last == before && last != last_loaded_with_us) || loaded_driver() != nullptr) return;
  if (::dlopen(last->l_name, RTLD_LAZY | RTLD_NOLOAD) != nullptr)
    next_library = reinterpret_cast<void* const*>(&last->l_next);
}

bool has_usable_driver() { return static_cast<bool>(load_driver().library.status()); }

bool has_installed_driver() {
  return loaded_driver() != nullptr ? has_usable_driver() : ::access("/dev/nvidiactl", F_OK) == 0;
}

}  // namespace mpid::memory
