#include "libmpi/check/buffers.hpp"

#include <pthread.h>

#include <functional>
#include <string_view>
#include <vector>

namespace mpid::check {
namespace {

using watch::Call;
using watch::Operation;
using watch::Part;

constexpr std::size_t max_compared_runs = 1 << 16;

Count address_of(const void* pointer) { return static_cast<Count>(reinterpret_cast<std::uintptr_t>(pointer)); }

Range span_of(const Part& part) {
  const datatype::Datatype::Span span = part.type->span(part.count * part.blocks);
  return {address_of(part.address) + span.offset, address_of(part.address) + span.offset + span.bytes};
}

std::uint64_t checksum_of(const Buffer& data) {
  const auto hash = [](const std::byte* bytes, std::uint64_t count) {
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes), count});
  };
  if (data.layout == nullptr) return hash(data.base, data.bytes);
  std::vector<std::byte> piece(std::min<std::uint64_t>(data.bytes, data.is_on_gpu() ? 1 << 20 : 4096));
  std::uint64_t sum = 0;
  for (std::uint64_t offset = 0; offset < data.bytes; offset += piece.size()) {
    const std::uint64_t count = std::min(piece.size(), data.bytes - offset);
    data.pack(offset, {piece.data(), count});
    sum = (sum * 31) + hash(piece.data(), count);
  }
  return sum;
}

Range own_stack() {
  pthread_attr_t attributes;
  void* first = nullptr;
  std::size_t bytes = 0;
  if (::pthread_getattr_np(::pthread_self(), &attributes) != 0) return {};
  ::pthread_attr_getstack(&attributes, &first, &bytes);
  ::pthread_attr_destroy(&attributes);
  return {address_of(first), address_of(first) + static_cast<Count>(bytes)};
}

}  // namespace

// Without a limit on its size, the main thread's stack seems to reach down to the heap, which may have grown since.
bool is_in_dead_frame(const void* address, const Call& call) {
  constexpr Count deepest_frame_bytes = 64 << 20;
  static thread_local const Range stack = own_stack();
  const Count pointer = address_of(call.stack_pointer);
  return pointer < stack.end && address_of(address) < pointer &&
         address_of(address) >= std::max(stack.first, pointer - deepest_frame_bytes);
}

Buffers::Claim::Claim(Buffers& buffers, const Call& call, const Part& part)
    : site_(call.site),
      operation_(buffers.operations_),
      part_(part),
      index_(part.is_received() ? buffers.received_ : buffers.sent_) {
  const auto refuse = [&](const Claim* other) {
    constexpr const char* headline = "two buffers overlap, and one of them is being received into";
    if (!overlaps(*other)) return;
    std::vector<wire::Mention> both{other->describe(), describe()};
    other->operation_ == operation_ ? buffers.postponed_.add(call, headline, std::move(both))
                                    : report(headline, std::move(both));
  };
  buffers.received_.for_each_overlap(span_of(part), refuse);
  if (part.is_received()) buffers.sent_.for_each_overlap(span_of(part), refuse);
  position_ = index_.add(span_of(part), this);
}

bool Buffers::Claim::overlaps(const Claim& other) const {
  const std::vector<Range> ours = runs_of(part_, address_of(part_.address), max_compared_runs);
  const std::vector<Range> theirs = runs_of(other.part_, address_of(other.part_.address), max_compared_runs);
  for (auto one = ours.begin(), another = theirs.begin(); one != ours.end() && another != theirs.end();) {
    if (one->first < another->end && another->first < one->end) return true;
    one->end <= another->first ? ++one : ++another;
  }
  return false;
}

wire::Mention Buffers::Claim::describe() const {
  return mention(site_, fmt::format("{} {} {}", describe_data(part_), is_received() ? "into" : "from", part_.address));
}

void Buffers::Claim::seal() { checksum_ = checksum_of(part_.memory()); }

void Buffers::Claim::verify(const Call& completing) const {
  if (is_in_dead_frame(part_.address, completing)) {
    report("the buffer of a pending operation was a variable of a function that has returned",
           {describe(), mention(completing.site, " completes it")});
  }
  if (!checksum_ || checksum_ == checksum_of(part_.memory())) return;
  report(fmt::format("a {} buffer was changed while its operation was pending", is_received() ? "receive" : "send"),
         {describe(), mention(completing.site, " completes it")});
}

Buffers::Claims Buffers::claim(const Call& call, const Operation& operation, bool is_pending) {
  Claims claims;
  ++operations_;
  for (const Part& part : operation.parts) {
    if (part.memory().bytes == 0) continue;
    Claim& claim = claims.emplace_back(*this, call, part);
    if (is_pending && !part.is_received()) claim.seal();
  }
  return claims;
}

// A partitioned buffer is filled after its start. Windows keeps the accesses that have no request. And a call inside a
// callback may well use the memory of the call around it.
void Buffers::begin(const Call& call) {
  call.for_each_start([&](const Operation& operation, p2p::Request* request) {
    const bool is_blocking = request == nullptr && call.form == coll::Form::blocking;
    if (operation.kind == Operation::Kind::partitioned || (operation.kind == Operation::Kind::access && is_blocking) ||
        operation.parts.empty() || call.outer != nullptr || (request != nullptr && request->active)) {
      return;
    }
    (request != nullptr ? of_requests_[request] : of_calls_[&call]) = claim(call, operation, !is_blocking);
  });
}

void Buffers::end(const Call& call) {
  if (auto own = of_calls_.extract(&call); own && call.new_request != nullptr)
    of_requests_[call.new_request] = std::move(own.mapped());
  const auto complete = [&](const p2p::Request& request) {
    const auto claims = of_requests_.extract(&request);
    if (!claims) return;
    for (const Claim& claim : claims.mapped()) claim.verify(call);
  };
  call.for_each_completion(complete);
  for (const Ref<p2p::Request>& request : call.requests) {
    if (call.action == watch::RequestAction::inspect && request->done()) complete(*request);
    // After MPI_Request_free the program must find out by other means when it may use the buffer.
    if (call.action == watch::RequestAction::free || !request->active) of_requests_.erase(request.get());
  }
}

}  // namespace mpid::check
