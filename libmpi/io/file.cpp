// Opening and closing a file, and the collective calls that change its size, view and settings.
#include "libmpi/io/file.hpp"

#include <fcntl.h>

#include <cstdlib>
#include <functional>
#include <memory>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/comm/hints.hpp"
#include "libmpi/construct/communicators.hpp"
#include "libmpi/io/agreement.hpp"
#include "libmpi/io/identity.hpp"

namespace mpid::io {
namespace {

Ref<comm::Communicator> communicator_for_file(comm::Communicator& communicator) {
  if (communicator.is_inter()) fail(ErrorCode::comm, "a file cannot be opened on an inter-communicator");
  return construct::duplicate_for_setup(communicator);
}

void check_mode(const OpenMode& mode) {
  if (!mode.write && (mode.create || mode.exclusive)) {
    fail(ErrorCode::amode, "MPI_MODE_RDONLY does not go with MPI_MODE_CREATE or MPI_MODE_EXCL");
  }
  if (mode.read && mode.write && mode.sequential) {
    fail(ErrorCode::amode, "MPI_MODE_RDWR does not go with MPI_MODE_SEQUENTIAL");
  }
}

int access_flags(const OpenMode& mode) {
  if (!mode.write) return O_RDONLY;
  return mode.read ? O_RDWR : O_WRONLY;
}

// The program may change its directory before it closes the file.
std::string absolute(const std::string& path) {
  if (path.starts_with('/')) return path;
  const std::unique_ptr<char, void (*)(void*)> directory{::getcwd(nullptr, 0), std::free};
  return directory ? directory.get() + ("/" + path) : path;
}

}  // namespace

Precondition& file_is_open() {
  static Precondition& latest = *new Precondition;
  return latest;
}

File::File(comm::Communicator& communicator, const std::string& name, const OpenMode& mode, const attached::Info& hints)
    : attached::ErrorTarget(object_kind, *attached::null_file().error_handler),
      communicator_(communicator_for_file(communicator)),
      name_(name),
      mode_(mode),
      two_phase_(*communicator_, storage_, view_, buffering_) {
  check_mode(mode);
  require_same(*communicator_, mode.given, "the access mode");
  open_everywhere(hints);
  const bool remote = coll::allreduce(*communicator_, storage_.on_nfs() ? 1 : 0, coll::Combine::maximum) != 0;
  buffering_ = CollectiveBuffering{*communicator_, remote, storage_.block_bytes()};
  require_one_file();
  buffering_.apply(*communicator_, hints);
  shared_pointer_.emplace(*communicator_);
  if (mode.append) {
    agree_on(*communicator_, [&] {
      pointer_ = size();
      shared_pointer_->set(pointer_);
    });
  }
  communicator_->governor = nullptr;
}

// Only rank 0 creates the file. A path outside a shared file system then gives an error, not one file on each node.
void File::open_everywhere(const attached::Info& hints) {
  const std::string path = path_of_file_name(name_);
  const int flags = access_flags(mode_);
  if (mode_.delete_on_close && is_rank_zero()) path_to_delete_ = absolute(path);
  if (mode_.create) {
    const int creating = flags | O_CREAT | (mode_.exclusive ? O_EXCL : 0);
    agree_on(*communicator_, [&] {
      if (is_rank_zero()) storage_.open(path, creating, permissions_for_new_file(hints));
    });
  }
  agree_on(*communicator_, [&] {
    if (!mode_.create || !is_rank_zero()) storage_.open_existing(path, flags);
  });
}

// For reading, each node may have its own copy of the file.
void File::require_one_file() {
  const int rank = first_rank_with_another_file(*communicator_, storage_);
  if (rank == comm::no_rank) return;
  if (mode_.write) {
    fail(ErrorCode::not_same,
         "{} is one file for rank 0 and another for rank {}, as on each node's own disk: write to a shared file system",
         name_, rank);
  }
  buffering_.disable();
}

void File::await_deferred_accesses() const {
  if (deferred_accesses_ != 0) p2p::wait_until([this] { return deferred_accesses_ == 0; });
}

Count File::size() const {
  await_deferred_accesses();
  return storage_.size();
}

comm::Communicator& File::idle_communicator() const {
  await_deferred_accesses();
  two_phase_.drain();
  return *communicator_;
}

void File::require_no_split() const {
  if (split_) fail(ErrorCode::io, "a split collective access to the file has begun and not ended");
}

void File::require_random_access() const {
  if (mode_.sequential) {
    fail(ErrorCode::unsupported_operation,
         "a file that is opened with MPI_MODE_SEQUENTIAL has only its shared pointer");
  }
}

void File::prepare_to_close() const {
  require_no_split();
  await_deferred_accesses();
  two_phase_.drain();
}

void File::close() {
  Outcome outcome;
  outcome.attempt([&] { storage_.close(); });
  const std::int64_t votes =
      coll::allreduce(*communicator_, outcome.vote(communicator_->rank()), coll::Combine::maximum);
  shared_pointer_->stop_serving();
  if (mode_.delete_on_close) {
    agree_on(*communicator_, [&] {
      if (is_rank_zero()) delete_file(path_to_delete_);
    });
  }
  outcome.throw_if_failed(votes);
}

void File::change_size(Count bytes, void (Storage::*change)(Count) const) {
  require_random_access();
  if (!mode_.write) fail(ErrorCode::access, "{} was opened with MPI_MODE_RDONLY", name_);
  require_same(idle_communicator(), bytes, "the size");  // also waits for all earlier accesses
  if (bytes < 0) fail(ErrorCode::arg, "the size {} is negative", bytes);
  agree_on(*communicator_, [&] {
    if (is_rank_zero()) std::invoke(change, storage_, bytes);
  });
}

void File::resize(Count bytes) { change_size(bytes, &Storage::resize); }

void File::preallocate(Count bytes) { change_size(bytes, &Storage::preallocate); }

void File::sync() {
  require_no_split();
  agree_on(idle_communicator(), [&] { storage_.sync(); });
}

void File::set_hints(const attached::Info& hints) { buffering_.apply(idle_communicator(), hints); }

Ref<attached::Info> File::hints() const {
  Ref<attached::Info> hints = make_ref<attached::Info>();
  buffering_.describe(*hints);
  hints->set("mpi_memory_alloc_kinds", comm::memory_kinds());
  hints->set("filename", name_.substr(0, 1023));
  return hints;
}

void File::set_atomic(bool atomic) {
  require_same(idle_communicator(), atomic ? 1 : 0, "the atomicity");
  atomic_ = atomic;
}

void File::set_view(std::optional<Count> displacement, FunctionRef<View(Count)> make,
                    FunctionRef<const attached::Info&()> hints) {
  view_is_set_.establish([&] { change_view(displacement, make, hints); });
  pointer_is_set_.forget();
  shared_pointer_is_set_.forget();
}

void File::change_view(std::optional<Count> displacement, FunctionRef<View(Count)> make,
                       FunctionRef<const attached::Info&()> hints) {
  require_no_split();
  comm::Communicator& communicator = idle_communicator();
  Count shared = 0;
  if (mode_.sequential) {
    coll::barrier(communicator);
    if (is_rank_zero()) shared = shared_position();
    coll::broadcast(communicator, bytes_of(shared), 0);
  }
  View view;
  Ref<const attached::Info> given;
  agree_on(communicator, [&] {
    if (!displacement && !mode_.sequential) {
      fail(ErrorCode::arg, "MPI_DISPLACEMENT_CURRENT needs a file that is opened with MPI_MODE_SEQUENTIAL");
    }
    view = make(displacement ? *displacement : byte_offset(shared));
    given = hints();
  });
  view_ = view;
  pointer_ = 0;
  shared_pointer_->set(0);
  set_hints(*given);  // its broadcast keeps other ranks off the shared pointer until that is set
}

}  // namespace mpid::io
