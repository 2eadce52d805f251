#include "libmpi/transport/shm/bridges.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "libmpi/support/current_call.hpp"
#include "libmpi/support/event_ring.hpp"
#include "libmpi/support/random.hpp"
#include "libmpi/transport/shm/ring.hpp"
#include "libmpi/transport/tcp/tcp_network.hpp"

namespace mpid::transport {
namespace {

constexpr std::uint32_t frames_before_offer = 8;

enum class Step : std::uint8_t { offered, switched, nudge };

// One direction. The writer makes it, and it lives until both have let go.
struct SharedRing {
  alignas(128) std::atomic<std::uint32_t> is_attached;
  std::atomic<std::uint32_t> reader_sleeps;
  alignas(128) std::atomic<std::uint32_t> writer_sleeps;
  Ring ring;
};

struct Unmap {
  void operator()(SharedRing* shared) const { ::munmap(shared, sizeof *shared); }
};
using Mapping = std::unique_ptr<SharedRing, Unmap>;

Mapping map(const Fd& memory) {
  void* address = ::mmap(nullptr, sizeof(SharedRing), PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
  return Mapping{address != MAP_FAILED ? static_cast<SharedRing*>(address) : nullptr};
}

std::string memory_name(std::uint64_t token) { return fmt::format("mpid-bridge-{:016x}", token); }

// Growing a file past the limit would raise SIGXFSZ.
Fd create_memory(std::uint64_t token) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) < 0 || limit.rlim_cur < sizeof(SharedRing)) return {};
  Fd memory{::memfd_create(memory_name(token).c_str(), MFD_CLOEXEC)};
  return memory && ::ftruncate(memory.get(), sizeof(SharedRing)) == 0 ? std::move(memory) : Fd{};
}

// The name proves that the pid means the writer, which it does not on another machine or in another pid namespace.
Mapping attach(const FrameHeader& offer) {
  const std::string path = fmt::format("/proc/{}/fd/{}", offer.narrow[1], offer.narrow[2]);
  std::array<char, 64> target{};
  if (::readlink(path.c_str(), target.data(), target.size() - 1) < 0 ||
      !std::string_view{target.data()}.starts_with("/memfd:" + memory_name(offer.wide[1]))) {
    return {};
  }
  const Fd memory{::open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)};
  struct stat status{};
  if (!memory || ::fstat(memory.get(), &status) < 0 || status.st_size != sizeof(SharedRing)) return {};
  return map(memory);
}

FrameHeader marker_of(Step step) { return {.narrow = {static_cast<std::uint32_t>(step)}, .kind = FrameKind::bridging}; }

bool takes_flag(std::atomic<std::uint32_t>& flag) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return flag.load(std::memory_order_relaxed) != 0 && flag.exchange(0) != 0;
}

}  // namespace

class Bridges::Bridge final : public Channel {
 public:
  Bridge(Bridges& network, ProcessIndex process)
      : Channel(vitals->bytes_by(TransportKind::tcp)),
        network_(network),
        process_(process),
        tcp_(network.tcp_.connect(process)) {}

  // TCP knows what to do with a frame for a process that has gone.
  bool write(OutgoingFrame& frame) override {
    if (!writer_ && !is_within_tcp_frame_) move_to_ring();
    if (writer_ && !network_.tcp_.has_left(process_)) return write_to_ring(frame);
    is_within_tcp_frame_ = !tcp_.write(frame);
    return !is_within_tcp_frame_;
  }

  void wake_when_writable() override {
    if (!writer_) return tcp_.wake_when_writable();
    out_->writer_sleeps.store(1);
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }

  void on_marker(const FrameHeader& marker) {
    const auto step = static_cast<Step>(marker.narrow[0]);
    if (step == Step::offered && !in_) {
      in_ = attach(marker);
      if (in_) in_->is_attached.store(1);
    } else if (step == Step::switched && in_ && !reader_) {
      become_active();
      reader_.emplace(in_->ring);
    }
  }

  bool has_unread() const { return reader_ && reader_->next_cell() != nullptr; }

  void arm() {
    if (reader_) in_->reader_sleeps.store(1);
  }

  bool poll() {
    std::uint32_t cells = 0;
    for (; cells < Ring::cell_count && has_unread(); ++cells) read(*reader_, *reader_->next_cell());
    if (owes_nudge_) nudge();
    return cells > 0;
  }

 private:
  void move_to_ring() {
    if (!out_) {
      if (++frames_ == frames_before_offer && network_.tcp_.has_our_address(process_)) offer();
      return;
    }
    if (out_->is_attached.load() == 0 || !tcp_.try_write(marker_of(Step::switched), {})) return;
    event_ring.record("switches to shared memory for rank {}", process_);
    offered_.reset();
    become_active();
    writer_.emplace(out_->ring);
    bytes_sent = &vitals->bytes_by(TransportKind::shm);
  }

  void offer() {
    FrameHeader marker = marker_of(Step::offered);
    fill_randomly(marker.wide[1]);
    offered_ = create_memory(marker.wide[1]);
    if (offered_) out_ = map(offered_);
    marker.narrow[1] = static_cast<std::uint32_t>(::getpid());
    marker.narrow[2] = static_cast<std::uint32_t>(offered_.get());
    if (!out_ || tcp_.try_write(marker, {})) return;
    out_.reset();
    frames_ = 0;
  }

  bool write_to_ring(OutgoingFrame& frame) {
    const std::uint64_t bytes = frame.header.payload_bytes();
    do {
      const std::uint32_t piece_bytes = next_piece_bytes(bytes, bytes - frame.written);
      const std::optional<Ring::Slot> slot = writer_->reserve(piece_bytes);
      if (!slot) return false;
      if (piece_bytes > 0) frame.data.pack(frame.offset + frame.written, {slot->payload, piece_bytes});
      Cell& cell = *slot->cell;
      std::ranges::copy(frame.header.wide, cell.wide);
      std::ranges::copy(frame.header.narrow, cell.narrow);
      cell.kind = frame.header.kind;
      cell.stamp.store(slot->stamp, std::memory_order_release);
      frame.written += piece_bytes;
      if (takes_flag(out_->reader_sleeps)) nudge();
    } while (frame.written < bytes);
    return true;
  }

  void read(RingReader& reader, const Cell& cell) {
    FrameSink& sink = network_.sink_of_(process_);
    if (sink.left() == 0) sink.begin(cell.header());
    const std::uint32_t piece_bytes = next_piece_bytes(cell.bytes(), sink.left());
    const Ring::Slot slot = reader.next_slot(piece_bytes);
    if (piece_bytes > 0) sink.absorb({slot.payload, piece_bytes});
    if (reader.consume(slot) && takes_flag(in_->writer_sleeps)) nudge();
  }

  void nudge() {
    owes_nudge_ =
        !network_.tcp_.has_left(process_) && (is_within_tcp_frame_ || !tcp_.try_write(marker_of(Step::nudge), {}));
  }

  void become_active() {
    if (!reader_ && !writer_) network_.active_.push_back(this);
  }

  Bridges& network_;
  ProcessIndex process_;
  Channel& tcp_;
  std::uint64_t frames_ = 0;
  bool is_within_tcp_frame_ = false;
  bool owes_nudge_ = false;
  Fd offered_;  // until the reader has it
  Mapping out_;
  Mapping in_;
  std::optional<RingWriter> writer_;
  std::optional<RingReader> reader_;
};

Bridges::Bridges(TcpNetwork& tcp, const Directory& directory, SinkOf sink_of)
    : tcp_(tcp), directory_(directory), sink_of_(sink_of) {}

Bridges::~Bridges() = default;

Channel& Bridges::connect(ProcessIndex process) {
  return *(bridges_[process] = std::make_unique<Bridge>(*this, process));
}

bool Bridges::poll() {
  bool moved = false;
  // NOLINTNEXTLINE(modernize-loop-convert): one that reads may make another active
  for (std::size_t index = 0; index < active_.size(); ++index) moved |= active_[index]->poll();
  return moved;
}

void Bridges::arm() {
  for (Bridge* bridge : active_) bridge->arm();
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

void Bridges::on_marker(ProcessIndex process, const FrameHeader& marker) {
  if (const auto found = bridges_.find(process); found != bridges_.end()) found->second->on_marker(marker);
}

bool Bridges::has_unread(ProcessIndex process) const {
  const auto found = bridges_.find(process);
  return found != bridges_.end() && found->second->has_unread();
}

void Bridges::forget(ProcessIndex process) {
  const auto found = bridges_.find(process);
  if (found == bridges_.end()) return;
  std::erase(active_, found->second.get());
  bridges_.erase(found);
}

}  // namespace mpid::transport
