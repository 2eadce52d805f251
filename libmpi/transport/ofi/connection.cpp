#include "libmpi/transport/ofi/connection.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>

#include "libmpi/support/current_call.hpp"
#include "libmpi/support/event_ring.hpp"
#include "libmpi/support/random.hpp"
#include "libmpi/support/tuning.hpp"
#include "libmpi/transport/ofi/completions.hpp"

namespace mpid::transport::ofi {
namespace {

constexpr std::uint64_t piece_bytes = buffer_bytes - piece_alignment;  // of payload, in one message
static_assert(sizeof(Stamp) + sizeof(FrameHeader) <= piece_alignment);

constexpr std::uint32_t window_messages = 256;
constexpr std::uint64_t all_posted = UINT64_MAX;  // as OutgoingFrame::written

// The watchdog notices a stall at one tick, and judges it at another.
std::int64_t stall_limit_ns(const wire::Welcome& welcome) {
  const auto limit_ns = static_cast<std::int64_t>(welcome.link_timeout_ms) * millisecond_ns;
  return std::max(limit_ns - 250 * millisecond_ns, limit_ns / 2);
}

}  // namespace

bool Shared::reap() {
  return read_completions(
      *this, endpoint.sends, [](Work& work, std::size_t /*bytes*/) { work.connection->on_completion(work); },
      [](Work& work, const char* why) { work.connection->on_failure(work, why); });
}

// A provider may need our polls to finish a send, though the program is told that it is complete. That takes the helper
// thread, which slows each system call of the process. So a provider that ends its sends at once never starts it.
void Shared::note_unfinished_sends() {
  if (has_background_work) return;
  while (!has_had_background_work && sends_under_way > 0 && reap()) {
  }
  if (sends_under_way > 0) note_background_work(has_background_work = has_had_background_work = true);
}

enum class Connection::Step : std::uint8_t {
  address = first_ofi_step,
  hello,
  connected,
  receipt,
  switched,
  question,
  answer
};

// It travels as a FrameHeader.
struct Connection::Marker {
  std::array<char, 16> address_part{};
  std::array<std::uint32_t, 2> token{};
  std::uint32_t number = 0;  // the protocol's hash in `hello`, else a count of messages
  FrameKind kind = FrameKind::handshake;
  std::uint8_t of_tcp = 0;  // the stream writes this byte of every header
  Step step{};
  std::uint8_t unused = 0;
};

Connection::Connection(Shared& shared, ProcessIndex process, Channel& tcp)
    : Channel(vitals->bytes_by(shared.may_use_tcp ? TransportKind::tcp : TransportKind::ofi)),
      shared_(shared),
      process_(process),
      tcp_(tcp),
      copies_(shared.endpoint, shared.pool, *this),
      atomics_(shared.endpoint, shared.pool, *this),
      watchdog_(stall_limit_ns(shared.launcher.welcome)) {}

bool Connection::write(OutgoingFrame& frame) {
  if (!sends_on_fabric_) {
    if (tcp_.is_within_frame()) return tcp_.write(frame);
    introduce();
    if (!tcp_.flush()) return false;
    if (!is_ready()) return shared_.may_use_tcp && tcp_.write(frame);
    sends_on_fabric_ = true;
  }
  if (frame.written != all_posted && !write_on_fabric(frame)) return false;
  frame.written = all_posted;
  // Its receiver is taking this data in, so waiting for that costs less than a first start of the helper thread.
  if (frame.header.kind == FrameKind::data && !shared_.has_had_background_work && is_ready() && sends_under_way_ > 0) {
    return false;
  }
  shared_.note_unfinished_sends();
  return true;
}

bool Connection::try_write(const FrameHeader& header, const Buffer& payload) {
  if (!sends_on_fabric_ || !is_ready() || payload.bytes > piece_bytes || !send(&header, payload, 0, payload.bytes)) {
    return false;
  }
  shared_.note_unfinished_sends();
  return true;
}

bool Connection::write_on_fabric(OutgoingFrame& frame) {
  const std::uint64_t bytes = frame.header.payload_bytes();
  do {
    if (!is_ready()) return true;  // it has finalised, or the failure has been reported
    const std::uint64_t piece = std::min(piece_bytes, bytes - frame.written);
    if (!send(frame.written == 0 ? &frame.header : nullptr, frame.data, frame.offset + frame.written, piece)) {
      return false;
    }
    frame.written += piece;
  } while (frame.written < bytes);
  return true;
}

bool Connection::send(const FrameHeader* header, const Buffer& data, std::uint64_t offset, std::uint64_t bytes) {
  if (header != nullptr && is_prefix(header->kind)) {
    prefix_ = *header;
    return true;
  }
  MPID_ASSERT(!prefix_ || bytes == 0);
  Work* work = sent_ - confirmed_ < window_messages ? shared_.pool.take(sends_under_way_) : nullptr;
  if (work == nullptr) {
    is_blocked_ = true;  // half a frame would otherwise look like a deadlock
    become_busy();
    return false;
  }
  std::byte* next = work->buffer + sizeof(Stamp);
  if (prefix_) next = static_cast<std::byte*>(::mempcpy(next, &*prefix_, sizeof *prefix_));
  if (header != nullptr) next = static_cast<std::byte*>(::mempcpy(next, header, sizeof *header));
  data.pack(offset, {next, bytes});
  if (!post(*work, static_cast<std::size_t>(next - work->buffer) + bytes)) return false;
  prefix_.reset();
  return true;
}

// It needs no room in the window, or two that flood each other would both wait.
bool Connection::send_stamp() {
  Work* work = shared_.pool.take(0);
  const bool was_blocked = is_blocked_;
  const bool has_sent = work != nullptr && post(*work, sizeof(Stamp));
  is_blocked_ = was_blocked;
  return has_sent;
}

bool Connection::owes_stamp() const { return is_ready() && received_ - told_ >= window_messages / 4; }

void Connection::send_probe() {
  Work* work = shared_.pool.take(sends_under_way_);
  if (work == nullptr) return;
  std::memset(work->buffer, 0, buffer_bytes);
  if (post(*work, buffer_bytes)) stage_ = Stage::probing;
}

bool Connection::post(Work& work, std::size_t bytes) {
  const Stamp stamp{peers_token_, sent_, received_};
  std::memcpy(work.buffer, &stamp, sizeof stamp);
  work.assign(Work::Kind::send, *this);
  const ssize_t status = ::fi_send(shared_.endpoint.handle.get(), work.buffer, bytes, work.descriptor, peer_, &work);
  is_blocked_ = status != 0;
  if (is_blocked_) {
    shared_.pool.give_back(work);
    status == -FI_EAGAIN ? become_busy() : suspect(outcome("fi_send", status).error().message());
    return false;
  }
  ++sent_;
  told_ = stamp.received;
  ++sends_under_way_;
  ++shared_.sends_under_way;
  return true;
}

void Connection::on_completion(Work& work) {
  ++progress_;
  if (work.kind == Work::Kind::copy) {
    work.has_ended = true;
    return;
  }
  shared_.pool.give_back(work);
  --sends_under_way_;
  if (stage_ != Stage::failed) --shared_.sends_under_way;
}

// A copy that has failed never ends, but the job does.
void Connection::on_failure(Work& work, const std::string& why) {
  if (work.kind == Work::Kind::send) on_completion(work);
  suspect(why);
}

void Connection::on_received(const Stamp& stamp, std::span<const std::byte> bytes) {
  if (is_closed_) return;
  note_receipt(stamp.received);
  if (!has_peers_probe_ && stamp.number == 0) {
    has_peers_probe_ = true;
    say({.number = ++received_, .step = Step::receipt});
    become_busy();
  } else if (stamp.number == received_ && receives_on_fabric_) {
    deliver(bytes);
    if (!early_.empty()) deliver_early();
    if (owes_stamp()) become_busy();
  } else {
    early_.try_emplace(stamp.number, bytes.begin(), bytes.end());
  }
}

void Connection::deliver(std::span<const std::byte> bytes) {
  ++received_;
  if (bytes.empty()) return;
  FrameSink& sink = shared_.sink_of(process_);
  while (sink.left() == 0 && !bytes.empty()) {
    FrameHeader header;
    if (bytes.size() < sizeof header) return fail("a message has lost its header");
    std::memcpy(&header, bytes.data(), sizeof header);
    bytes = bytes.subspan(sizeof header);
    sink.begin(header);
  }
  if (bytes.size() > sink.left()) return fail("a message is longer than its header says");
  if (!bytes.empty()) sink.absorb(bytes);
}

void Connection::deliver_early() {
  while (const auto message = early_.extract(received_)) deliver(message.mapped());
}

void Connection::note_receipt(std::uint32_t count) {
  if (count == confirmed_ || count - confirmed_ > sent_ - confirmed_) return;  // it has been overtaken
  confirmed_ = count;
  ++progress_;
}

void Connection::say(Marker marker) {
  static_assert(offsetof(Marker, kind) == offsetof(FrameHeader, kind));
  if (!tcp_.say(std::bit_cast<FrameHeader>(marker))) become_busy();
}

void Connection::introduce() {
  if (stage_ != Stage::silent) return;
  stage_ = Stage::introduced;
  const std::string& address = shared_.endpoint.own_address;
  for (std::size_t offset = 0; offset < address.size(); offset += sizeof Marker::address_part) {
    Marker marker{.step = Step::address};
    address.copy(marker.address_part.data(), marker.address_part.size(), offset);
    say(marker);
  }
  Marker hello{.number = shared_.endpoint.protocol_hash(), .step = Step::hello};
  fill_randomly(hello.token);
  shared_.by_token[std::bit_cast<std::uint64_t>(hello.token)] = this;
  say(hello);
}

void Connection::meet(const Marker& hello) {
  introduce();
  if (hello.number != shared_.endpoint.protocol_hash()) return fail("the other rank has another provider");
  const Result<fi_addr_t> inserted = shared_.endpoint.insert(std::move(peers_address_));
  if (!inserted) return fail(inserted.error().message());
  peer_ = *inserted;
  peers_token_ = std::bit_cast<std::uint64_t>(hello.token);
  say({.step = Step::connected});
}

void Connection::on_marker(const FrameHeader& header) {
  if (is_closed_) return;
  const auto marker = std::bit_cast<Marker>(header);
  switch (marker.step) {
    case Step::address:
      peers_address_.append(marker.address_part.data(), marker.address_part.size());
      return;
    case Step::hello:
      return meet(marker);
    case Step::connected:
      if (stage_ == Stage::introduced) stage_ = Stage::probe_due;
      return become_busy();
    case Step::receipt:
      note_receipt(marker.number);
      return become_busy();
    case Step::switched:
      receives_on_fabric_ = true;
      ++shared_.receiving_on_fabric;
      deliver_early();
      return become_busy();
    case Step::question:
      return say({.number = received_, .step = Step::answer});
    case Step::answer:
      note_receipt(marker.number);
      return watchdog_.on_answer(monotonic_ns());
  }
}

void Connection::copy(Copies::Direction direction, const Buffer& local, RemoteAddress remote, RemoteMemory::Done done) {
  MPID_ASSERT(stage_ >= Stage::ready && local.bytes > 0);
  copies_.add(direction, local, remote, std::move(done));
  become_busy();
  post_accesses(true);
}

void Connection::apply(const Atomic& atomic, RemoteAddress word, std::uint64_t& found, const RemoteMemory::Done& done) {
  MPID_ASSERT(stage_ >= Stage::ready);
  atomics_.add(atomic, word, found, done);
  become_busy();
  post_accesses(true);
}

void Connection::post_accesses(bool has_moved) {
  if (!is_ready()) return;
  if (has_moved && has_accesses() && !shared_.endpoint.has_descriptors()) nudge();
  Result<void> posted = copies_.post_waiting(peer_);
  if (posted) posted = atomics_.post_waiting(peer_);
  if (!posted) suspect(posted.error().message());
}

// The peer's provider may need its polls to serve our accesses, but shows it nothing of them. Without a descriptor to
// wake it, it would sleep longer and longer.
void Connection::nudge() {
  const std::int64_t now_ns = monotonic_ns();
  if (now_ns >= next_nudge_ns_ && sent_ - confirmed_ < window_messages && send_stamp()) {
    next_nudge_ns_ = now_ns + tuning.ofi.nudge_spacing_ns;
  }
}

bool Connection::advance() {
  const Stage before = stage_;
  if (stage_ == Stage::probe_due) send_probe();
  if (stage_ == Stage::probing && confirmed_ > 0 && has_peers_probe_) {
    stage_ = Stage::ready;
    event_ring.record("switches to libfabric for rank {}", process_);
    bytes_sent = &vitals->bytes_by(TransportKind::ofi);
    say({.step = Step::switched});
  }
  bool moved = (tcp_.has_markers() && tcp_.flush()) || stage_ != before;
  if (!is_ready()) return moved;
  sends_on_fabric_ |= !tcp_.has_markers();
  if (owes_stamp() && send_stamp()) shared_.note_unfinished_sends();
  moved |= copies_.retire();
  moved |= atomics_.retire();
  post_accesses(moved);
  return moved;
}

// Accesses count also after a failure. They will never end, but a wait for them must not pass for a deadlock.
bool Connection::has_work() const {
  const bool has_to_send = stage_ == Stage::probe_due || is_blocked_ || owes_stamp();
  return tcp_.has_markers() || has_accesses() || (stage_ != Stage::failed && has_to_send);
}

void Connection::tick(std::int64_t now_ns) {
  if (stage_ == Stage::failed) return;
  const bool awaits_peer = confirmed_ != sent_ || is_blocked_ || has_accesses();
  const Watchdog::Verdict verdict = watchdog_.tick(now_ns, awaits_peer, progress_);
  if (verdict == Watchdog::Verdict::ask) say({.step = Step::question});
  if (verdict != Watchdog::Verdict::broken) return;
  fail(suspicion_.empty() ? fmt::format("nothing has arrived for {} ms, though TCP reaches that rank",
                                        stall_limit_ns(shared_.launcher.welcome) / millisecond_ns)
                          : suspicion_);
}

bool Connection::confirm_all() {
  if (!is_ready() || confirmed_ == sent_ || shared_.has_left(process_)) return true;
  if (watchdog_.may_ask(monotonic_ns())) say({.step = Step::question});
  return false;
}

// Once we are in MPI_Finalize, the peer may have exited. Only its answers to the watchdog show that it has not.
void Connection::suspect(const std::string& why) {
  if (!shared_.launcher.finalizing) return fail(why);
  if (suspicion_.empty()) suspicion_ = why;
}

void Connection::fail(const std::string& why) {
  if (stage_ == Stage::failed) return;
  const bool is_fatal = is_ready() || !shared_.may_use_tcp;
  stop();
  event_ring.record("gives up libfabric for rank {}", process_);
  const std::string cause = fmt::format("libfabric's {}: {}", shared_.endpoint.name(), why);
  bootstrap::Launcher& launcher = shared_.launcher;
  if (is_fatal) return launcher.report_lost_link({launcher.welcome.world, process_, cause});
  launcher.warn({fmt::format("uses TCP to rank {}: {}; check the fabric with fi_pingpong", process_, cause)});
}

// Sends that are under way may never end, so nobody waits for them any more.
void Connection::stop() {
  if (std::exchange(stage_, Stage::failed) != Stage::failed) shared_.sends_under_way -= sends_under_way_;
}

void Connection::close() {
  MPID_ASSERT(!has_accesses());  // a job that outlives losses has no remote memory
  stop();
  is_closed_ = true;
  tcp_.drop_markers();
  early_.clear();
  if (!std::exchange(receives_on_fabric_, true)) ++shared_.receiving_on_fabric;  // nothing more comes over TCP
}

}  // namespace mpid::transport::ofi
