#include "tests/gpu/relocation/mirrors.hpp"

#include <bit>
#include <map>
#include <random>

#include "tests/gpu/cuda.hpp"

namespace relocation {
namespace {

constexpr MPI_Aint max_mirrored_bytes = 128 << 20;  // more is a sparse type, or a count that MPI is to refuse
constexpr std::size_t slab_bytes = 4 << 20;
constexpr std::size_t kept_alignment = 64;

std::string_view setting() { return std::getenv("TEST_MEMORY"); }

cuda::Kind kind() {
  if (setting() == "pooled") return cuda::Kind::pooled;
  if (setting() == "managed") return cuda::Kind::managed;
  return setting() == "pinned" ? cuda::Kind::pinned : cuda::Kind::device;
}

// The program's thread has no current context between its calls, and the ranks have different devices if they can.
cuda::Context context() {
  static cuda::Context const made = [] {
    int devices = 0;
    cuda::call("cuInit", 0U);
    cuda::call("cuDeviceGetCount", &devices);
    return cuda::primary_context(rank_in(MPI_COMM_WORLD) % devices);
  }();
  return made;
}

// Allocating is slow, so short mirrors are cut from slabs. A long one is freed, and its address soon used again.
class Room {
 public:
  explicit Room(std::size_t bytes) : bytes_(std::bit_ceil(bytes)) {
    if (bytes_ > slab_bytes / 16) {
      start = (own_ = std::make_unique<cuda::Memory>(bytes, kind()))->start();
      return;
    }
    std::vector<std::byte*>& spare = spares()[bytes_];
    if (spare.empty()) {
      const cuda::Memory& slab = *slabs().emplace_back(new cuda::Memory(slab_bytes, kind()));
      for (std::size_t offset = 0; offset < slab_bytes; offset += bytes_) spare.push_back(slab.start() + offset);
    }
    start = spare.back();
    spare.pop_back();
  }
  Room(const Room&) = delete;
  ~Room() {
    const cuda::Current current{context()};
    own_ ? own_.reset() : spares()[bytes_].push_back(start);
  }

  std::byte* start = nullptr;

 private:
  static std::vector<cuda::Memory*>& slabs() {
    static auto& all = *new std::vector<cuda::Memory*>;
    return all;
  }
  static std::map<std::size_t, std::vector<std::byte*>>& spares() {
    static auto& by_size = *new std::map<std::size_t, std::vector<std::byte*>>;
    return by_size;
  }

  std::size_t bytes_;
  std::unique_ptr<cuda::Memory> own_;
};

// Calls `visit(offset, bytes)` for each run in which the two differ.
void for_each_change(const std::byte* now, const std::vector<std::byte>& before, const auto& visit) {
  if (std::memcmp(now, before.data(), before.size()) == 0) return;
  for (std::size_t at = 0; at < before.size(); ++at) {
    const std::size_t first = at;
    while (at < before.size() && now[at] != before[at]) ++at;
    if (at != first) visit(first, at - first);
  }
}

}  // namespace

class Mirror {
 public:
  Mirror(std::byte* host, std::size_t bytes)
      : host(host),
        known(host, host + bytes),
        room_(bytes + kept_alignment),
        device(room_.start + (reinterpret_cast<std::uintptr_t>(host) % kept_alignment)) {
    cuda::copy(device, known.data(), bytes);
  }

  bool holds(const std::byte* first, const std::byte* end) const { return first >= host && end <= host + known.size(); }

  void push_all() {
    const cuda::Current current{context()};
    known.assign(host, host + known.size());
    cuda::copy(device, known.data(), known.size());
    cuda::wait_for_default_stream();
  }
  // Others may be changing the other bytes.
  void push_changes() {
    const cuda::Current current{context()};
    for_each_change(host, known, [&](std::size_t at, std::size_t bytes) {
      std::memcpy(&known[at], host + at, bytes);
      cuda::copy(device + at, &known[at], bytes);
      cuda::wait_for_default_stream();
    });
  }
  void pull() {
    const cuda::Current current{context()};
    std::vector<std::byte> now(known.size());
    cuda::copy(now.data(), device, now.size());
    for_each_change(now.data(), known,
                    [&](std::size_t at, std::size_t bytes) { std::memcpy(host + at, &now[at], bytes); });
    known = std::move(now);
  }

  std::byte* const host;
  std::vector<std::byte> known;  // what both held when they were last compared

 private:
  Room room_;

 public:
  std::byte* const device;
};

namespace {

struct Pending {
  Mirrors mirrors;
  bool is_persistent = false;
};

struct State {
  std::map<MPI_Request, Pending> requests;
  std::multimap<std::pair<MPI_Win, int>, Mirrors> accesses;
  std::map<MPI_File, Mirrors> split_accesses;
  std::multimap<MPI_Win, std::shared_ptr<Mirror>> exposed;
  Mirrors abandoned;
  std::size_t made = 0;
};
State& state = *new State;

void pull(const Mirrors& mirrors) {
  for (const auto& mirror : mirrors) mirror->pull();
}

// Any call may tell the program that these have changed.
void pull_standing() {
  pull(state.abandoned);
  for (const auto& [window, mirror] : state.exposed) mirror->pull();
}

// It shows that this library was loaded, and that the program has given it something to do.
[[gnu::destructor]] void report() { std::printf("%zu buffers were moved\n", state.made); }

}  // namespace

Call::Call() {
  for (const auto& [window, mirror] : state.exposed) mirror->push_changes();
}

MPI_Aint Call::extent_of(MPI_Datatype type) {
  MPI_Aint lower = 0;
  MPI_Aint extent = 0;
  if (type != MPI_DATATYPE_NULL) PMPI_Type_get_extent(type, &lower, &extent);
  return extent;
}

void Call::widen(Span& span, const Block& block) {
  MPI_Aint lower = 0;
  MPI_Aint extent = 0;
  if (block.count <= 0 || block.type == MPI_DATATYPE_NULL ||
      PMPI_Type_get_true_extent(block.type, &lower, &extent) != MPI_SUCCESS || extent == 0) {
    return;
  }
  const MPI_Aint last = (block.count - 1) * extent_of(block.type);
  span.first = std::min(span.first, block.offset + lower + std::min<MPI_Aint>(last, 0));
  span.end = std::max(span.end, block.offset + lower + extent + std::max<MPI_Aint>(last, 0));
}

// A buffer that is given twice keeps one address, which MPI is to notice.
void* Call::mirror(const void* base, Span span) {
  auto* host = static_cast<std::byte*>(const_cast<void*>(base));
  if (span.first >= span.end || span.end - span.first > max_mirrored_bytes) return host;
  static std::minstd_rand random(rank_in(MPI_COMM_WORLD) + 1);
  const auto holds_it = [&](const auto& each) { return each->holds(host + span.first, host + span.end); };
  auto found = std::ranges::find_if(mirrors_, holds_it);
  if (found == mirrors_.end()) {
    if (setting() == "mixed" && (random() >> 8) % 2 == 0) return host;
    const cuda::Current current{context()};
    ++state.made;
    found = mirrors_.insert(found, std::make_shared<Mirror>(host + span.first, span.end - span.first));
  }
  return (*found)->device + (host - (*found)->host);
}

int Call::ends(int code) {
  pull(mirrors_);
  pull_standing();
  return code;
}

int Call::ends_with(int code, const MPI_Request* request, bool is_persistent) {
  if (code == MPI_SUCCESS) state.requests[*request] = {mirrors_, is_persistent};
  return code;
}

int Call::ends_with(int code, MPI_Win window, int target) {
  state.accesses.emplace(std::pair{window, target}, mirrors_);
  return code;
}

int Call::ends_with(int code, MPI_File file) {
  if (code == MPI_SUCCESS) state.split_accesses[file] = mirrors_;
  return code;
}

int Call::exposes(int code, const MPI_Win* window) {
  if (code == MPI_SUCCESS && !mirrors_.empty()) state.exposed.emplace(*window, mirrors_.front());
  return code;
}

void restart(std::span<const MPI_Request> requests) {
  for (MPI_Request request : requests) {
    const auto found = state.requests.find(request);
    if (found == state.requests.end()) continue;
    for (const auto& mirror : found->second.mirrors) mirror->push_all();
  }
}

void update(MPI_Request request) {
  if (const auto found = state.requests.find(request); found != state.requests.end()) pull(found->second.mirrors);
}

void complete(std::span<const MPI_Request> before, const MPI_Request* after) {
  for (std::size_t index = 0; index < before.size(); ++index) {
    const auto found = state.requests.find(before[index]);
    if (found == state.requests.end()) continue;
    if (after[index] == MPI_REQUEST_NULL || found->second.is_persistent) pull(found->second.mirrors);
    if (after[index] == MPI_REQUEST_NULL) state.requests.erase(found);
  }
}

void abandon(MPI_Request request) {
  const auto taken = state.requests.extract(request);
  if (taken && !taken.mapped().is_persistent)
    state.abandoned.insert(state.abandoned.end(), taken.mapped().mirrors.begin(), taken.mapped().mirrors.end());
}

void complete(MPI_Win window, int target) {
  std::erase_if(state.accesses, [&](const auto& access) {
    if (access.first.first != window || (target != MPI_ANY_SOURCE && access.first.second != target)) return false;
    pull(access.second);
    return true;
  });
}

void complete(MPI_File file) {
  if (const auto taken = state.split_accesses.extract(file)) pull(taken.mapped());
}

void withdraw(MPI_Win window) {
  pull_standing();
  state.exposed.erase(window);
}

}  // namespace relocation
