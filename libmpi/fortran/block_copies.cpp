// Finds the copies that plug-ins have of the sentinels' common blocks. It needs no C++ library.
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "libmpi/fortran/scratch.hpp"
#include "libmpi/fortran/sentinels.hpp"

namespace mpid::fortran {
namespace {

struct Copy {
  std::uintptr_t start;
  const CommonBlock* block;
  Copy* next;
};

struct LoadedObject {
  char* path;
  LoadedObject* next;
};

template <class T>
T* on_heap(const T& value) {
  return static_cast<T*>(std::memcpy(allocate(1, sizeof value), &value, sizeof value));
}

// A number that grows whenever an object is loaded or unloaded.
std::uint64_t loader_generation() {
  const auto read = [](dl_phdr_info* object, std::size_t /*size*/, void* generation) {
    *static_cast<std::uint64_t*>(generation) = object->dlpi_adds + object->dlpi_subs;
    return 1;
  };
  std::uint64_t generation = 0;
  ::dl_iterate_phdr(read, &generation);
  return generation;
}

// The names are copied, because dlopen must not be called while the loader's list is locked.
LoadedObject* loaded_objects() {
  const auto add = [](dl_phdr_info* object, std::size_t /*size*/, void* list) {
    LoadedObject*& first = *static_cast<LoadedObject**>(list);
    const std::size_t bytes = std::strlen(object->dlpi_name) + 1;
    first = on_heap(LoadedObject{static_cast<char*>(std::memcpy(allocate(bytes, 1), object->dlpi_name, bytes)), first});
    return 0;
  };
  LoadedObject* objects = nullptr;
  ::dl_iterate_phdr(add, static_cast<void*>(&objects));
  return objects;
}

Copy* add_copies_in(const char* path, Copy* copies) {
  void* object = ::dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (object == nullptr) return copies;
  for (const CommonBlock& block : common_blocks) {
    const void* start = ::dlsym(object, block.name);
    if (start == nullptr || start == block.start) continue;
    copies = on_heap(Copy{reinterpret_cast<std::uintptr_t>(start), &block, copies});
  }
  ::dlclose(object);
  return copies;
}

Copy* find_copies() {
  Copy* copies = nullptr;
  for (LoadedObject* object = loaded_objects(); object != nullptr; std::free(std::exchange(object, object->next))) {
    copies = add_copies_in(object->path, copies);
    std::free(object->path);
  }
  ::dlerror();  // clears the errors of our look-ups, so that the program does not see them
  return copies;
}

// This lock is never held during a call of the loader, since a plug-in's constructor may call MPI.
pthread_mutex_t known_lock = PTHREAD_MUTEX_INITIALIZER;
Copy* known_copies = nullptr;
std::uint64_t known_generation = 0;

void discard(Copy* copies) {
  while (copies != nullptr) std::free(std::exchange(copies, copies->next));
}

[[gnu::destructor]] void forget_copies() {
  ::pthread_mutex_lock(&known_lock);
  discard(std::exchange(known_copies, nullptr));
  known_generation = 0;
  ::pthread_mutex_unlock(&known_lock);
}

bool blocks_are_global() {
  void* program = ::dlopen(nullptr, RTLD_LAZY);
  const bool global = ::dlsym(program, common_blocks[0].name) == common_blocks[0].start;
  ::dlclose(program);
  ::dlerror();
  return global;
}

}  // namespace

const bool blocks_may_have_copies = !blocks_are_global();

const void* original_of_copy(const void* address) {
  const std::uint64_t generation = loader_generation();
  ::pthread_mutex_lock(&known_lock);
  if (known_generation < generation) {
    ::pthread_mutex_unlock(&known_lock);
    Copy* copies = find_copies();
    ::pthread_mutex_lock(&known_lock);
    if (known_generation < generation) {
      known_generation = generation;
      std::swap(copies, known_copies);
    }
    discard(copies);
  }
  const void* original = address;
  for (const Copy* copy = known_copies; copy != nullptr; copy = copy->next) {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - copy->start;
    if (offset < copy->block->bytes) original = static_cast<const char*>(copy->block->start) + offset;
  }
  ::pthread_mutex_unlock(&known_lock);
  return original;
}

}  // namespace mpid::fortran
