// The cache of registrations, with the kernel's real events and registrations that only touch their first page.
#include "libmpi/transport/registration_cache.hpp"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <thread>

#include "tests/unit/catch.hpp"

namespace mpid::transport {
namespace {

constexpr std::size_t page = 4096;
constexpr std::size_t bytes = 64 * page;
constexpr int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;

// Containers may forbid it. Nothing must be cached then.
const bool kernel_tells =
    static_cast<bool>(Fd{static_cast<int>(::syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY))});

std::byte* map(std::size_t size = bytes, void* address = nullptr, int flags = anonymous, int file = -1) {
  void* memory = ::mmap(address, size, PROT_READ | PROT_WRITE, flags | (address != nullptr ? MAP_FIXED : 0), file, 0);
  if (memory == MAP_FAILED) std::abort();
  return static_cast<std::byte*>(memory);
}

struct Cache : RegistrationCache {
  Pin use(const std::byte* start, std::size_t size = bytes) {
    return find_or_add({start, size}, [&] {
      ++made;
      *const_cast<volatile std::byte*>(start) = std::byte{1};
      return std::make_shared<Region::Pin>();
    });
  }
  // It has it afterwards, if it can.
  bool has(const std::byte* start, std::size_t size = bytes) {
    const int before = made;
    return use(start, size) != nullptr && made == before;
  }

  int made = 0;
};

TEST_CASE("a buffer is registered once, and that serves its parts too") {
  Cache cache;
  const std::byte* memory = map(2 * bytes);
  for (int send = 0; send < 1000; ++send) cache.use(memory);
  CHECK(cache.made == (kernel_tells ? 1 : 0));
  CHECK(cache.has(memory + 1, bytes - 1) == kernel_tells);
  CHECK(!cache.has(memory + 1, bytes));
}

TEST_CASE("a registration is dropped whenever a page of it is, and its neighbour's is not") {
  using Change = std::function<bool(std::byte*)>;
  constexpr int move = MREMAP_MAYMOVE | MREMAP_FIXED;
  const auto [name, change] = GENERATE_COPY(table<const char*, Change>({
      {"munmap", [](std::byte* at) { return ::munmap(at, bytes) == 0 && map(bytes, at) == at; }},
      {"munmap of the last page",
       [](std::byte* at) { return ::munmap(at + bytes - page, page) == 0 && map(page, at + bytes - page) != nullptr; }},
      {"mmap on top", [](std::byte* at) { return map(page, at + page) != nullptr; }},
      {"mremap on top", [](std::byte* at) { return ::mremap(map(), bytes, bytes, move, at) == at; }},
      {"mremap away",
       [](std::byte* at) { return ::mremap(at, bytes, bytes, move, map()) != MAP_FAILED && map(bytes, at) == at; }},
      {"mremap that leaves the mapping",
       [](std::byte* at) { return ::mremap(at, bytes, bytes, move | MREMAP_DONTUNMAP, map()) != MAP_FAILED; }},
      {"MADV_DONTNEED", [](std::byte* at) { return ::madvise(at + page, page, MADV_DONTNEED) == 0; }},
      {"MADV_FREE", [](std::byte* at) { return ::madvise(at, bytes, MADV_FREE) == 0; }},
  }));
  INFO(name);
  Cache cache;
  std::byte* memory = map(2 * bytes);
  cache.use(memory + bytes);
  for (int round = 0; round < 3; ++round) {
    REQUIRE(!cache.has(memory));
    REQUIRE(cache.has(memory) == kernel_tells);
    REQUIRE(change(memory));
    REQUIRE(cache.has(memory + bytes) == kernel_tells);
  }
}

TEST_CASE("the pages of what the program gives back are let go, but not while a transfer has them") {
  Cache cache;
  std::byte* memory = map();
  RegistrationCache::Pin in_use = cache.use(memory);
  const std::weak_ptr pin = in_use;
  REQUIRE(::munmap(memory, bytes) == 0);
  cache.use(map());
  CHECK(pin.use_count() == (kernel_tells ? 1 : 0));
  in_use.reset();
  CHECK(pin.expired());
}

TEST_CASE("memory that can lose its pages without an event is never cached, nor is what cannot be written") {
  Cache cache;
  const Fd file{::memfd_create("cache", MFD_CLOEXEC)};
  REQUIRE(::ftruncate(file.get(), bytes) == 0);
  CHECK(!cache.use(map(bytes, nullptr, MAP_SHARED, file.get())));
  CHECK(!cache.use(map(bytes, nullptr, MAP_PRIVATE, file.get())));
  CHECK(!cache.use(map(bytes, nullptr, MAP_SHARED | MAP_ANONYMOUS)));
  std::byte* mixed = map();
  map(page, mixed + bytes - page, MAP_SHARED, file.get());
  CHECK(!cache.use(mixed));
  REQUIRE(::mprotect(mixed, page, PROT_READ) == 0);
  CHECK(!cache.use(mixed, page));
  CHECK(cache.made == 0);
}

TEST_CASE("a registration is not used under a segment that shmat() has put on top, though that has no event") {
  const std::size_t offset = GENERATE(std::size_t{0}, bytes / 2, bytes - page);
  Cache cache;
  std::byte* memory = map();
  cache.use(memory);
  const int segment = ::shmget(IPC_PRIVATE, page, 0600);
  const void* attached = ::shmat(segment, memory + offset, SHM_REMAP);
  ::shmctl(segment, IPC_RMID, nullptr);
  REQUIRE(attached == memory + offset);
  CHECK(!cache.use(memory));
}

TEST_CASE("watched memory behaves as before") {
  Cache cache;
  std::byte* memory = map(3 * bytes);
  cache.use(memory + bytes);
  const Fd zeros{::open("/dev/zero", O_RDONLY | O_CLOEXEC)};
  CHECK(::read(zeros.get(), memory + bytes, bytes) == bytes);  // the kernel faults its pages in
  CHECK(::mremap(memory, 3 * bytes, 30 * bytes, MREMAP_MAYMOVE) != MAP_FAILED);
}

TEST_CASE("a child that unmaps its copy waits for nobody, and takes nothing from its parent") {
  Cache cache;
  std::byte* memory = map();
  cache.use(memory);
  const pid_t child = ::fork();
  if (child == 0) ::_exit(::munmap(memory, bytes));
  int status = -1;
  CHECK(::waitpid(child, &status, 0) == child);
  CHECK(status == 0);
  CHECK(cache.has(memory) == kernel_tells);
}

TEST_CASE("more events than are kept drop everything") {
  Cache cache;
  std::byte* memory = map(2 * bytes);
  cache.use(memory);
  for (std::size_t event = 0; event <= UnmapWatch::max_unread_ranges; ++event)
    REQUIRE(::madvise(memory + bytes, page, MADV_DONTNEED) == 0);
  REQUIRE(::madvise(memory, page, MADV_DONTNEED) == 0);
  CHECK(!cache.has(memory));
}

TEST_CASE("past its limits the cache drops what has been unused the longest") {
  const std::size_t size = GENERATE(std::size_t{1}, std::size_t{RegistrationCache::max_bytes / 4});
  const std::size_t fitting = std::min(RegistrationCache::max_entries, RegistrationCache::max_bytes / size);
  Cache cache;
  const std::byte* memory = map(2 * RegistrationCache::max_bytes, nullptr, anonymous | MAP_NORESERVE);
  for (std::size_t index = 0; index < fitting; ++index) cache.use(memory + index * size, size);
  CHECK(cache.has(memory, size) == kernel_tells);
  cache.use(memory + fitting * size, size);
  CHECK(cache.has(memory, size) == kernel_tells);
  CHECK(!cache.has(memory + size, size));
  CHECK(!cache.use(memory, RegistrationCache::max_bytes + 1));
}

TEST_CASE("an address that one thread is still unmapping is not found by another that has got it") {
  Cache cache;
  std::mutex engine_lock;
  std::atomic<int> stale = 0;
  const auto work = [&] {
    for (int round = 0; round < 2000; ++round) {
      std::byte* memory = map();
      if (const std::lock_guard lock{engine_lock}; cache.has(memory)) ++stale;
      ::munmap(memory, bytes);
    }
  };
  {
    const std::jthread threads[] = {std::jthread{work}, std::jthread{work}, std::jthread{work}};
  }
  CHECK(stale == 0);
  CHECK((cache.made > 0) == kernel_tells);
}

}  // namespace
}  // namespace mpid::transport
