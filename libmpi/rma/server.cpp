#include "libmpi/rma/server.hpp"

#include <algorithm>
#include <list>
#include <new>

#include "libmpi/coll/on_arrival.hpp"
#include "libmpi/p2p/job.hpp"

namespace mpid::rma {
namespace {

constexpr std::byte confirmation{1};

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
class ScratchBuffer {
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
class Server::OriginQueue final : public p2p::Task {
 public:
  OriginQueue(Server& server, int origin) : server_(server), origin_(origin) {}

  void accept(std::span<const std::byte> packet) {
    if (!backlog_.empty() || !serve(packet)) backlog_.emplace_back(packet.begin(), packet.end());
  }
  bool idle() const { return backlog_.empty() || (receive_.done() && send_.done() && server_.memory_.is_damaged()); }

  bool take_lock_if_granted() {
    if (is_updating_) {
      if (!locks().gates.updates.admits(LockKind::exclusive)) return false;
      stage_ = Stage::begin;
    } else {
      if (!locks().epochs.is_granted(ticket_, lock_kind_) || !locks().gates.epochs.admits(lock_kind_)) return false;
      --locks().waiting_origins;
      stage_ = Stage::ending;
    }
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
    const auto [header, rest] = read_packet(packet);
    while (receive_.done() && send_.done() && !server_.memory_.is_damaged()) {
      switch (stage_) {
        case Stage::begin:
          stage_ = begin(header);
          break;
        case Stage::locking:
          return false;
        case Stage::reading_type:
          read_data(header, rest);
          stage_ = Stage::reading_data;
          break;
        case Stage::reading_data:
          finish_access(header, rest);
          stage_ = Stage::ending;
          break;
        case Stage::ending:
          end();
          return true;
      }
    }
    return false;
  }

  Stage begin(const Header& header) {
    if (header.command == Command::access) {
      if (server_.memory_.has_gates() && !pass_gate(header)) return Stage::locking;
      if (header.type_follows) encoded_type_ = receive_payload(scratch_.take(header.type_bytes));
      return Stage::reading_type;
    }
    if (header.command == Command::lock) return lock(header.lock);
    if (header.command == Command::complete) {
      ++server_.completions;
      return Stage::ending;
    }
    if (header.command == Command::unlock && server_.memory_.release(server_.communicator_.rank(), header.lock)) {
      server_.retry_locks();
    }
    reply(bytes_of(confirmation));
    return Stage::ending;
  }

  // Returns false if the access has to wait for a device's update, and then begin again.
  bool pass_gate(const Header& header) {
    if (!Access{.kind = header.access}.is_atomic() || std::exchange(is_updating_, true)) return true;
    locks().gates.updates.enter(LockKind::exclusive);
    if (locks().gates.updates.admits(LockKind::exclusive)) return true;
    server_.waiting_for_lock_.push_back(this);
    return false;
  }

  Stage lock(LockKind kind) {
    lock_kind_ = kind;
    ticket_ = locks().epochs.request(kind);
    if (server_.memory_.has_gates()) locks().gates.epochs.enter(kind);
    ++locks().waiting_origins;
    if (take_lock_if_granted()) return Stage::ending;
    server_.waiting_for_lock_.push_back(this);
    return Stage::locking;
  }

  void read_data(const Header& header, std::span<const std::byte> rest) {
    Buffer target{datatype::Datatype::displaced(server_.memory_.own().base, static_cast<Count>(header.offset)),
                  header.target_bytes};
    if (header.type_bytes != 0) {
      type_ = datatype::decode({header.type_follows ? encoded_type_.base : rest.data(), header.type_bytes});
      target.layout = type_.get();
    }
    access_ = {.kind = header.access, .target = target};
    if (header.op != 0) {
      access_.op = &op::predefined_op(static_cast<op::OpId>(header.op));
      access_.element = &datatype::predefined_type(static_cast<datatype::TypeId>(header.element));
    }
    const bool in_range = !server_.memory_.is_dynamic() || server_.memory_.regions().cover(target);
    refused_ |= !in_range;
    must_execute_ = in_range;
    if (!header.data_follows) return;
    if (in_range && (access_.kind == Access::Kind::put || AccumulatingLayout::suits(access_))) {
      must_execute_ = false;
      receive_payload(access_.kind == Access::Kind::put ? target : Buffer{nullptr, header.data_bytes, &accumulating_});
    } else {
      access_.origin = receive_payload(scratch_.take(header.data_bytes));
    }
  }

  void finish_access(const Header& header, std::span<const std::byte> rest) {
    if (access_.kind == Access::Kind::get) return reply(access_.target);
    if (!header.data_follows) access_.origin = bytes_at(rest.last(header.data_bytes).data(), header.data_bytes);
    if (must_execute_ && access_.fetches()) access_.result = result_scratch_.take(access_.target.bytes);
    if (must_execute_) execute(access_, locks().updates);
    if (server_.memory_.is_damaged()) return;
    if (access_.fetches()) reply(access_.result);
    if (header.wants_confirmation) reply(bytes_of(confirmation));
  }

  void end() {
    if (std::exchange(is_updating_, false)) locks().gates.updates.leave(LockKind::exclusive);
    stage_ = Stage::begin;
    type_ = {};
    scratch_.clear();
    result_scratch_.clear();
  }

  Buffer receive_payload(const Buffer& into) {
    receive_.receive(into, envelope_from(server_.communicator_, origin_, Tag::payloads));
    return into;
  }

  void reply(Buffer data) {
    if (std::exchange(refused_, false)) data = {};
    const comm::Communicator& communicator = server_.communicator_;
    const p2p::Envelope envelope = envelope_from(communicator, communicator.rank(), Tag::replies);
    if (!p2p::try_send(data, communicator.peer(origin_), envelope))
      send_.send(data, communicator.peer(origin_), envelope);
  }

  PartLocks& locks() const { return *server_.memory_.own().locks; }

  Server& server_;
  int origin_;
  Stage stage_ = Stage::begin;
  LockKind lock_kind_{};
  bool must_execute_ = false;
  bool refused_ = false;
  bool is_updating_ = false;  // the access has entered the gate
  EpochLock::Ticket ticket_ = 0;
  Access access_;
  AccumulatingLayout accumulating_{access_, locks().updates};
  Buffer encoded_type_;
  Ref<datatype::Datatype> type_;
  ScratchBuffer scratch_;
  ScratchBuffer result_scratch_;
  std::list<std::vector<std::byte>> backlog_;
  Idle<p2p::Receive> receive_{*this};
  Idle<p2p::Send> send_{*this};
};

Server::Server(const comm::Communicator& communicator, WindowMemory& memory)
    : posts(memory.near_ranks()), communicator_(communicator), memory_(memory), queues_(memory.near_ranks()) {
  if (!memory.all_direct()) serving_.emplace();
  listen();
}

Server::~Server() {
  if (!inbox_.done()) inbox_.cancel();
}

void Server::stop() {
  queues_.for_each([](int /*origin*/, const std::unique_ptr<OriginQueue>& queue) {
    if (queue && !queue->idle()) p2p::wait_until([&] { return queue->idle(); });
  });
  stopped_ = true;
  serving_.reset();
  inbox_.cancel();
  inbox_.wait();
}

void Server::listen() {
  inbox_.receive(bytes_of(packet_), envelope_from(communicator_, p2p::any_source, Tag::packets));
}

void Server::run() {
  or_end_job([&] {
    while (!stopped_ && inbox_.done() && !is_interruption(inbox_.status.error)) {
      dispatch(inbox_.status.source, {packet_.data(), inbox_.status.bytes});
      listen();
    }
  });
}

void Server::dispatch(int origin, std::span<const std::byte> packet) {
  const auto command = static_cast<Command>(packet.front());
  if (command == Command::post) {
    ++posts[origin];
  } else if (command == Command::retry_locks) {
    if (memory_.has_gates()) memory_.wake_neighbours();
    retry_locks();
  } else {
    std::unique_ptr<OriginQueue>& queue = queues_[origin];
    if (!queue) queue = std::make_unique<OriginQueue>(*this, origin);
    queue->accept(packet);
  }
}

void Server::retry_locks() {
  std::erase_if(waiting_for_lock_, [](OriginQueue* queue) { return queue->take_lock_if_granted(); });
}

}  // namespace mpid::rma
