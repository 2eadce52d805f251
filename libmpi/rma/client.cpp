#include "libmpi/rma/client.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "libmpi/comm/failures.hpp"
#include "libmpi/p2p/processes.hpp"
#include "libmpi/support/current_call.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::rma {
namespace {

// Commands may queue up at both ends. An origin that is this far ahead of a target waits for it.
constexpr std::uint64_t max_unconfirmed_bytes = 16 << 20;
constexpr std::uint64_t queued_packet_bytes = 1024;  // what one costs there, besides its packet
// The same for the commands and copies that it keeps until they have left or been answered, to all targets together.
constexpr std::uint64_t max_charged_bytes = 16 << 20;

// Returns false if the access has to be a message.
bool copy_by_kernel(transport::RemoteMemory& kernel, transport::ProcessIndex process, const Access& access,
                    transport::RemoteAddress part) {
  const bool is_put = access.kind == Access::Kind::put;
  const Buffer here = is_put ? access.origin : Buffer{access.result.base, access.target.bytes, access.result.layout};
  if (here.layout != nullptr || here.bytes < tuning.rma.min_kernel_copy_bytes ||
      (here.bytes > tuning.rma.max_unshared_copy_bytes && kernel.is_waiting(process)) || !kernel.reaches(process)) {
    return false;
  }
  const transport::RemoteAddress there = part + reinterpret_cast<std::uintptr_t>(access.target.base);
  bool has_copied = false;
  const auto done = [&](bool succeeded) { has_copied = succeeded; };
  is_put ? kernel.write(process, here, there, done) : kernel.read(process, here, there, done);
  if (has_copied) vitals->bytes_by(kernel.transport) += here.bytes;
  return has_copied;
}

Header header_for(const Access& access, std::uint64_t type_bytes) {
  Header header{.command = Command::access,
                .access = access.kind,
                .offset = reinterpret_cast<std::uintptr_t>(access.target.base),
                .target_bytes = access.target.bytes,
                .data_bytes = access.origin.bytes,
                .type_bytes = type_bytes};
  if (access.op != nullptr) {
    header.op = static_cast<std::uint8_t>(access.op->id());
    header.element = static_cast<std::uint16_t>(access.element->predefined()->id);
  }
  header.short_target_bytes = static_cast<std::uint8_t>(header.target_bytes);
  header.has_sizes = type_bytes != 0 || header.short_target_bytes != header.target_bytes;
  header.type_follows = sizeof header + type_bytes > max_packet_bytes;
  header.data_follows = sizeof header + (header.type_follows ? 0 : type_bytes) + header.data_bytes > max_packet_bytes;
  return header;
}

}  // namespace

bool Client::suits_device(const Access& access) {
  return access.target.layout == nullptr && !access.origin.is_on_gpu() && !access.result.is_on_gpu() &&
         (access.kind == Access::Kind::get || (access.kind == Access::Kind::put && access.origin.bytes > 0));
}

Ref<p2p::Request> Client::access(int rank, const Access& access, transport::RemoteAddress part) {
  const transport::ProcessIndex process = communicator_.peer(rank);
  const bool may_copy = part && suits_device(access) && !targets_[rank].operations_before_lock;
  transport::RemoteMemory* memory = may_copy ? p2p::remote_memory_of(process) : nullptr;
  if (memory == nullptr) return send_access(rank, access);
  if (memory->copier == transport::RemoteMemory::Copier::device)
    return memory->reaches(process) ? copy(rank, access, part) : send_access(rank, access);
  return copy_by_kernel(*memory, process, access, part) ? Ref<p2p::Request>() : send_access(rank, access);
}

void Client::ask_to_confirm(int rank) {
  Target& target = targets_[rank];
  if (target.updates_since_flush != 0) target.flushes_each_update = std::exchange(target.updates_since_flush, 0) == 1;
  if (target.unconfirmed_write.address != 0) confirm_writes(rank);
  if (target.unconfirmed_bytes != 0) command(rank, Command::flush);
}

Ref<p2p::Request> Client::copy(int rank, const Access& access, transport::RemoteAddress part) {
  make_room(rank);
  const transport::RemoteAddress remote = part + reinterpret_cast<std::uintptr_t>(access.target.base);
  const Ref<Operation> operation = make_ref<Operation>(*this, rank);
  if (access.kind == Access::Kind::put) {
    operation->put(access.origin, remote);
  } else {
    operation->get({access.result.base, access.target.bytes, access.result.layout}, remote);
  }
  vitals->bytes_by(p2p::device_memory()->transport) +=
      access.kind == Access::Kind::put ? access.origin.bytes : access.target.bytes;
  return access.has_request ? operation->make_request() : Ref<p2p::Request>();
}

// The end of a write tells only that the target's device has the data. A read cannot pass it on the way to memory.
void Client::confirm_writes(int rank) {
  make_ref<Operation>(*this, rank)->get_one_byte(targets_[rank].unconfirmed_write);
}

void Client::await_copies(int rank) {
  const std::uint32_t& copies = targets_[rank].copies;
  if (copies > 0) p2p::wait_until([&] { return copies == 0; }, p2p::open_ended);
}

// It waits for half of the operations only, so that the targets do not run dry.
void Client::make_room(int rank) {
  if (targets_[rank].unconfirmed_bytes > max_unconfirmed_bytes) {
    ask_to_confirm(rank);
    await(rank);
  }
  if (charged_bytes_ <= max_charged_bytes) return;
  const auto explain = [this](p2p::Needs& needs) {
    targets_.for_each([&](int each, const Target& target) {
      if (!target.operations.empty()) needs.list.push_back(reply_from(each));
    });
    needs.only_one = true;
  };
  p2p::wait_until([this] { return charged_bytes_ <= max_charged_bytes / 2; }, explain);
}

p2p::Need Client::reply_from(int rank) const {
  return {.kind = p2p::Need::Kind::lock, .context = communicator_.context(comm::Purpose::one_sided), .rank = rank};
}

Ref<p2p::Request> Client::send_access(int rank, const Access& access) {
  make_room(rank);
  std::vector<std::byte> type;
  if (access.target.layout != nullptr) type = datatype::encode(*datatype::type_of(access.target));
  Header header = header_for(access, type.size());
  Target& target = targets_[rank];
  header.wants_confirmation = !access.fetches() && target.updates_since_flush++ == 0 && target.flushes_each_update;
  const bool has_reply = access.fetches() || header.wants_confirmation;

  std::array<std::byte, max_packet_bytes> packet;
  std::memcpy(packet.data(), &header, sizeof header);
  std::size_t packet_bytes = header.size();
  const auto append = [&](const Buffer& data) {
    data.pack(0, {packet.data() + packet_bytes, data.bytes});
    packet_bytes += data.bytes;
  };
  if (!header.type_follows) append(bytes_at(type.data(), type.size()));
  if (!header.data_follows) append(access.origin);

  const bool uses_buffers_later = access.fetches() || header.data_follows;
  Ref<Operation> operation;
  if (uses_buffers_later || has_reply || header.type_follows) operation = make_ref<Operation>(*this, rank);
  if (access.fetches()) operation->expect_reply(access.result, access.target.bytes);
  if (header.wants_confirmation) operation->expect_confirmation();
  send_packet(rank, {packet.data(), packet_bytes}, has_reply, operation);
  if (header.type_follows) operation->send_type(std::move(type));
  if (header.data_follows) operation->send_data(access.origin);
  return uses_buffers_later && access.has_request ? operation->make_request() : Ref<p2p::Request>();
}

void Client::command(int rank, Command command, LockKind lock) {
  Target& target = targets_[rank];
  if (command == Command::lock) target.operations_before_lock = operations_made_;
  if (command == Command::unlock || command == Command::complete) {
    await_copies(rank);
    target.unconfirmed_write = {};  // the command follows the writes into the target's memory
  }
  const Header header{.command = command, .lock = lock};
  const bool has_reply = command == Command::flush || command == Command::unlock;
  Ref<Operation> operation;
  if (has_reply) {
    operation = make_ref<Operation>(*this, rank);
    operation->expect_confirmation();
  }
  send_packet(rank, std::as_bytes(std::span{&header, 1}).first(header.size()), has_reply, operation);
}

void Client::send_packet(int rank, std::span<const std::byte> packet, bool has_reply, Ref<Operation>& operation) {
  std::uint64_t& unconfirmed_bytes = targets_[rank].unconfirmed_bytes;
  unconfirmed_bytes += packet.size() + queued_packet_bytes;
  if (has_reply) operation->charge(std::exchange(unconfirmed_bytes, 0));  // the reply will confirm them
  const p2p::Envelope envelope = envelope_from(communicator_, communicator_.rank(), Tag::packets);
  if (p2p::try_send(bytes_at(packet.data(), packet.size()), communicator_.peer(rank), envelope)) return;
  if (!operation) operation = make_ref<Operation>(*this, rank);
  operation->send_packet(packet);
}

void Client::await(int rank) {
  const auto& operations = targets_[rank].operations;
  if (operations.empty()) return;
  // Other threads may start new ones all the time.
  const std::uint64_t last = operations_made_;
  const auto explain = [&](p2p::Needs& needs) { needs.list.push_back(reply_from(rank)); };
  p2p::wait_until([&] { return operations.empty() || operations.first()->number > last; }, explain);
}

void Client::report_refusals() {
  if (gpu_error_) throw MpiError{*std::exchange(gpu_error_, std::nullopt)};
  if (refusing_rank_ == comm::no_rank) return;
  fail(ErrorCode::rma_range, "an access to rank {} lay outside the memory that it has attached to the window",
       std::exchange(refusing_rank_, comm::no_rank));
}

Client::Operation::Operation(Client& client, int rank)
    : Object(ObjectKind::request), number(++client.operations_made_), client_(client), rank_(rank) {
  retain();
  client.targets_[rank].operations.push_back(*this);
  charge(sizeof *this);
}

void Client::Operation::charge(std::uint64_t bytes) {
  charged_bytes_ += bytes;
  client_.charged_bytes_ += bytes;
}

void Client::Operation::expect_reply(const Buffer& into, std::uint64_t bytes) {
  result_type_ = datatype::type_of(into);
  reply_bytes_ = bytes;
  reply_.receive(into, envelope_from(client_.communicator_, rank_, Tag::replies));
}

void Client::Operation::send_packet(std::span<const std::byte> packet) {
  charge(packet.size());
  packet_.assign(packet.begin(), packet.end());
  send(packet_transfer_, bytes_at(packet_.data(), packet_.size()), Tag::packets);
}

void Client::Operation::send_type(std::vector<std::byte> encoded) {
  charge(encoded.size());
  encoded_type_ = std::move(encoded);
  send(type_transfer_, bytes_at(encoded_type_.data(), encoded_type_.size()), Tag::payloads);
}

void Client::Operation::send_data(const Buffer& data) {
  data_type_ = datatype::type_of(data);
  send(data_transfer_, data, Tag::payloads);
}

void Client::Operation::send(p2p::Send& transfer, const Buffer& data, Tag tag) const {
  const comm::Communicator& communicator = client_.communicator_;
  transfer.send(data, communicator.peer(rank_), envelope_from(communicator, communicator.rank(), tag));
}

void Client::Operation::put(const Buffer& data, transport::RemoteAddress to) {
  client_.targets_[rank_].unconfirmed_write = to;
  p2p::device_memory()->write(client_.communicator_.peer(rank_), data, to, begin_copy(data));
}

void Client::Operation::get(const Buffer& into, transport::RemoteAddress from) {
  client_.targets_[rank_].unconfirmed_write = {};
  p2p::device_memory()->read(client_.communicator_.peer(rank_), into, from, begin_copy(into));
}

transport::RemoteMemory::Done Client::Operation::begin_copy(const Buffer& local) {
  data_type_ = datatype::type_of(local);
  ++client_.targets_[rank_].copies;
  return [this](bool succeeded) {
    MPID_ASSERT(succeeded);  // or the fabric would have ended the job
    --client_.targets_[rank_].copies;
    schedule();
  };
}

void Client::Operation::run() {
  if (!packet_transfer_.done() || !type_transfer_.done() || !data_transfer_.done() || !reply_.done()) return;
  const bool is_interrupted =
      comm::has_trouble && std::ranges::any_of(std::array{packet_transfer_.status.error, type_transfer_.status.error,
                                                          data_transfer_.status.error, reply_.status.error},
                                               is_interruption);
  const p2p::Request& failed =
      reply_.status.error != ErrorCode::success ? static_cast<p2p::Request&>(reply_) : data_transfer_;
  if (failed.status.error == ErrorCode::other) {
    client_.gpu_error_ = failed.error();
    if (request_) request_->attempt([&] { failed.throw_if_failed(); });
  } else if (reply_.status.bytes != reply_bytes_ && !is_interrupted) {
    client_.refusing_rank_ = rank_;
  }
  Target& target = client_.targets_[rank_];
  if (reply_bytes_ != 0 && number > target.operations_before_lock) target.operations_before_lock.reset();
  target.operations.remove(*this);
  client_.charged_bytes_ -= charged_bytes_;
  if (request_) is_interrupted ? request_->interrupt(ErrorCode::proc_failed) : request_->complete();
  release();
}

}  // namespace mpid::rma
