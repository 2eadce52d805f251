#include "libmpi/profile/trace.hpp"

#include "libmpi/comm/context.hpp"
#include "libmpi/p2p/processes.hpp"

namespace mpid::profile {
namespace {

using recording::Event;
using watch::own_recording;

constexpr std::int64_t longest_pause_between_tests_ns = 10'000;

std::uint16_t own_thread() {
  static std::uint16_t threads = 0;
  static thread_local const std::uint16_t own = threads++;
  return own;
}

std::uint64_t hash_of(const comm::Communicator& communicator, transport::ProcessIndex from, transport::ProcessIndex to,
                      int tag) {
  return comm::mix(comm::mix_process(comm::mix_process(communicator.context(comm::Purpose::point_to_point), from), to),
                   tag);
}

}  // namespace

void Trace::add_call(watch::SiteIndex site, std::int64_t at_ns, std::int64_t took_ns, std::uint64_t bytes,
                     bool is_fruitless) {
  auto& [size, rows] = own_recording->events;
  Event* last = size > 0 ? &rows[size - 1] : nullptr;
  if (is_fruitless && last != nullptr && last->kind == Event::Kind::call && last->site == site &&
      last->thread == own_thread() && last->value > 0 &&
      at_ns - last->at_ns - last->took_ns < longest_pause_between_tests_ns && !own_recording->summary.trace_is_cut) {
    last->took_ns = at_ns + took_ns - last->at_ns;
    ++last->value;
    return;
  }
  add({Event::Kind::call, own_thread(), site, at_ns, took_ns, bytes, is_fruitless ? 1U : 0U});
}

void Trace::add_send(const comm::Communicator& communicator, int to, int tag, std::uint64_t bytes) {
  add({.kind = Event::Kind::send,
       .bytes = bytes,
       .value = hash_of(communicator, p2p::own_process(), communicator.peer(to), tag)});
}

void Trace::add_receipt(const comm::Communicator& communicator, int from, int tag, std::uint64_t bytes) {
  add({.kind = Event::Kind::receipt,
       .bytes = bytes,
       .value = hash_of(communicator, communicator.peer(from), p2p::own_process(), tag)});
}

void Trace::add(const Event& event) const {
  auto& [size, rows] = own_recording->events;
  own_recording->summary.trace_is_cut |= size == max_events_;
  if (size == max_events_) return;
  rows[size] = event;
  ++size;
}

}  // namespace mpid::profile
