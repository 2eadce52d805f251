#include "libmpi/rma/server.hpp"

#include <algorithm>
#include <cstring>
#include <list>
#include <new>

#include "libmpi/coll/on_arrival.hpp"
#include "libmpi/p2p/job.hpp"

namespace mpid::rma {
namespace {

constexpr std::byte confirmation{1};

Order order_in(std::span<const std::byte> packet) {
  Order order;
  std::memcpy(&order, packet.data(), sizeof order);
  return order;
}

// An error here has no user's call to return from, and would leave the origin waiting. So it ends the job.
template <class Work>
void or_end_job(const Work& work) {
  try {
    work();
  } catch (const std::exception& error) {
    p2p::abort_job(1, fmt::format("cannot serve another rank's one-sided operation: {}", error.what()));
  }
}

// Memory for the command that is being served. Small sizes need no allocation.
class Room {
 public:
  Buffer take(std::uint64_t bytes) {
    if (bytes <= small_.size()) return bytes_at(small_.data(), bytes);
    large_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
    return bytes_at(large_.get(), bytes);
  }
  void clear() { large_.reset(); }

 private:
  std::array<std::byte, 32> small_;
  std::unique_ptr<std::byte[]> large_;
};

// Accumulates a message as it arrives, straight out of the transport's memory.
class AccumulatingLayout final : public Layout {
 public:
  static bool suits(const Access& access) {
    return access.kind == Access::Kind::accumulate && coll::can_combine_on_arrival(*access.element);
  }

  AccumulatingLayout(const Access& access, UpdateLock& lock) : access_(access), lock_(lock) {}

  void pack(const std::byte* /*base*/, std::uint64_t offset, std::span<std::byte> piece) const override {
    access_.target.pack(offset, piece);
  }

  void unpack(std::byte* /*base*/, std::uint64_t offset, std::span<const std::byte> piece) const override {
    lock_.lock();
    access_.op->accumulate(piece, access_.target, offset, *access_.element);
    lock_.unlock();
  }

 private:
  const Access& access_;
  UpdateLock& lock_;
};

}  // namespace

// Serves the commands of one origin. While one waits for a transfer or for the lock, later ones queue behind it.
class Server::Line final : public p2p::Task {
 public:
  Line(Server& server, int origin) : server_(server), origin_(origin) {}

  void accept(std::span<const std::byte> packet) {
    if (!backlog_.empty() || !serve(packet)) backlog_.emplace_back(packet.begin(), packet.end());
  }
  bool idle() const { return backlog_.empty(); }

  bool take_lock_if_granted() {
    if (!locks().epochs.is_granted(ticket_, lock_kind_)) return false;
    --locks().waiting_origins;
    stage_ = Stage::ending;
    schedule();
    return true;
  }

 private:
  enum class Stage : std::uint8_t { begin, locking, reading_type, reading_data, ending };

  void run() override {
    or_end_job([&] {
      while (!backlog_.empty() && serve(backlog_.front())) backlog_.pop_front();
    });
  }

  // Advances the command as far as it can without waiting. Returns whether it is finished.
  bool serve(std::span<const std::byte> packet) {
    const Order order = order_in(packet);
    const std::span<const std::byte> rest = packet.subspan(sizeof order);
    while (receive_.done() && send_.done()) {
      switch (stage_) {
        case Stage::begin:
          stage_ = begin(order);
          break;
        case Stage::locking:
          return false;
        case Stage::reading_type:
          read_data(order, rest);
          stage_ = Stage::reading_data;
          break;
        case Stage::reading_data:
          finish_access(order, rest);
          stage_ = Stage::ending;
          break;
        case Stage::ending:
          end();
          return true;
      }
    }
    return false;
  }

  Stage begin(const Order& order) {
    if (order.command == Command::access) {
      if (order.type_follows) encoded_type_ = receive_follower(room_.take(order.type_bytes));
      return Stage::reading_type;
    }
    if (order.command == Command::lock) return lock(order.lock);
    if (order.command == Command::complete) {
      ++server_.completions;
      return Stage::ending;
    }
    if (order.command == Command::unlock && server_.memory_.release(server_.communicator_.rank(), order.lock)) {
      server_.retry_locks();
    }
    reply(bytes_of(confirmation));
    return Stage::ending;
  }

  Stage lock(LockKind kind) {
    lock_kind_ = kind;
    ticket_ = locks().epochs.request(kind);
    ++locks().waiting_origins;
    if (take_lock_if_granted()) return Stage::ending;
    server_.waiting_for_lock_.push_back(this);
    return Stage::locking;
  }

  void read_data(const Order& order, std::span<const std::byte> rest) {
    Buffer target{datatype::Datatype::displaced(server_.memory_.own().base, static_cast<Count>(order.offset)),
                  order.target_bytes};
    if (order.type_bytes != 0) {
      type_ = datatype::decode_datatype({order.type_follows ? encoded_type_.base : rest.data(), order.type_bytes});
      target.layout = type_.get();
    }
    access_ = {.kind = order.access, .target = target};
    if (order.op != 0) {
      access_.op = &op::predefined_op(static_cast<op::OpId>(order.op));
      access_.element = &datatype::predefined_type(static_cast<datatype::TypeId>(order.element));
    }
    const bool in_range = !server_.memory_.is_dynamic() || server_.memory_.regions().cover(target);
    refused_ |= !in_range;
    to_carry_out_ = in_range;
    if (!order.data_follows) return;
    if (in_range && (access_.kind == Access::Kind::put || AccumulatingLayout::suits(access_))) {
      to_carry_out_ = false;
      receive_follower(access_.kind == Access::Kind::put ? target : Buffer{nullptr, order.data_bytes, &accumulating_});
    } else {
      access_.origin = receive_follower(room_.take(order.data_bytes));
    }
  }

  void finish_access(const Order& order, std::span<const std::byte> rest) {
    if (access_.kind == Access::Kind::get) return reply(access_.target);
    if (!order.data_follows) access_.origin = bytes_at(rest.last(order.data_bytes).data(), order.data_bytes);
    if (to_carry_out_ && access_.fetches()) access_.result = result_room_.take(access_.target.bytes);
    if (to_carry_out_) carry_out(access_, locks().updates);
    if (access_.fetches()) reply(access_.result);
  }

  void end() {
    stage_ = Stage::begin;
    type_ = {};
    room_.clear();
    result_room_.clear();
  }

  Buffer receive_follower(const Buffer& into) {
    receive_.receive(into, envelope_from(server_.communicator_, origin_, Lane::followers));
    return into;
  }

  void reply(Buffer data) {
    if (std::exchange(refused_, false)) data = {};
    const comm::Communicator& communicator = server_.communicator_;
    const p2p::Envelope envelope = envelope_from(communicator, communicator.rank(), Lane::replies);
    if (!p2p::try_send(data, communicator.peer(origin_), envelope))
      send_.send(data, communicator.peer(origin_), envelope);
  }

  PartLocks& locks() const { return *server_.memory_.own().locks; }

  Server& server_;
  int origin_;
  Stage stage_ = Stage::begin;
  LockKind lock_kind_{};
  bool to_carry_out_ = false;
  bool refused_ = false;
  EpochLock::Ticket ticket_ = 0;
  Access access_;
  AccumulatingLayout accumulating_{access_, locks().updates};
  Buffer encoded_type_;
  Ref<datatype::Datatype> type_;
  Room room_;
  Room result_room_;
  std::list<std::vector<std::byte>> backlog_;
  Idle<p2p::Receive> receive_{*this};
  Idle<p2p::Send> send_{*this};
};

Server::Server(const comm::Communicator& communicator, WindowMemory& memory)
    : posts(communicator.size()), communicator_(communicator), memory_(memory), lines_(communicator.size()) {
  listen();
}

Server::~Server() {
  if (!inbox_.done()) inbox_.cancel();
}

void Server::stop() {
  for (const std::unique_ptr<Line>& line : lines_) {
    if (line && !line->idle()) p2p::wait_until([&] { return line->idle(); });
  }
  stopped_ = true;
  inbox_.cancel();
  inbox_.wait();
}

void Server::listen() {
  inbox_.receive(bytes_of(packet_), envelope_from(communicator_, p2p::any_source, Lane::packets));
}

void Server::run() {
  or_end_job([&] {
    while (!stopped_ && inbox_.done()) {
      dispatch(inbox_.status.source, {packet_.data(), inbox_.status.bytes});
      listen();
    }
  });
}

void Server::dispatch(int origin, std::span<const std::byte> packet) {
  const Command command = order_in(packet).command;
  if (command == Command::post) {
    ++posts[origin];
  } else if (command == Command::retry_locks) {
    retry_locks();
  } else {
    if (!lines_[origin]) lines_[origin] = std::make_unique<Line>(*this, origin);
    lines_[origin]->accept(packet);
  }
}

void Server::retry_locks() {
  std::erase_if(waiting_for_lock_, [](Line* line) { return line->take_lock_if_granted(); });
}

}  // namespace mpid::rma
