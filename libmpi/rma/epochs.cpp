// The three ways to synchronise a window: fence, post-start-complete-wait, and locks.
#include "libmpi/coll/collectives.hpp"
#include "libmpi/rma/window.hpp"

namespace mpid::rma {

// A fence opens an epoch only if accesses and another fence follow, so it never conflicts with a new epoch.
void Window::require_no_access_epoch() const {
  memory_.require_undamaged();
  if (epoch_ == Epoch::started) fail(ErrorCode::rma_sync, "an access epoch is still open: call MPI_Win_complete first");
  if (epoch_ == Epoch::locked) fail(ErrorCode::rma_sync, "a lock is still held: call MPI_Win_unlock first");
  if (epoch_ == Epoch::locked_all) fail(ErrorCode::rma_sync, "locks are still held: call MPI_Win_unlock_all first");
}

void Window::require_no_epoch() const {
  require_no_access_epoch();
  if (posted_origins_) fail(ErrorCode::rma_sync, "an exposure epoch is still open: call MPI_Win_wait first");
}

void Window::require_no_open_access() const {
  require_no_epoch();
  if (epoch_ == Epoch::fenced && is_accessed_)
    fail(ErrorCode::rma_sync, "the accesses since the last fence are not complete: call MPI_Win_fence first");
}

void Window::require_exposure_epoch() const {
  if (!posted_origins_) memory_.require_undamaged();
  if (!posted_origins_) fail(ErrorCode::rma_sync, "no exposure epoch is open: call MPI_Win_post first");
}

std::vector<int> Window::ranks_of(const comm::Group& group) const {
  std::vector<int> ranks(group.size());
  for (int member = 0; member < group.size(); ++member) {
    ranks[member] = communicator_->group().rank_of(group.process(member));
    if (ranks[member] == comm::no_rank)
      fail(ErrorCode::group, "member {} of the group has no part in the window", member);
  }
  return ranks;
}

void Window::fence(bool opens_epoch) {
  if (!memory_.is_damaged()) require_no_epoch();
  if (!memory_.all_direct()) await_all(Completion::at_target);
  if (memory_.is_damaged()) coll::skip_collectives(*communicator_);
  memory_.require_undamaged();
  coll::barrier(*communicator_);
  is_accessed_ = false;
  epoch_ = opens_epoch ? Epoch::fenced : Epoch::none;
  client_.report_refusals();
}

void Window::post(const comm::Group& origins) {
  memory_.require_undamaged();
  if (posted_origins_) fail(ErrorCode::rma_sync, "an exposure epoch is open already: call MPI_Win_wait first");
  for (const int rank : ranks_of(origins)) client_.command(rank, Command::post);
  posted_origins_ = origins.size();
}

void Window::start(const comm::Group& targets) {
  require_no_access_epoch();
  started_targets_ = ranks_of(targets);
  epoch_ = Epoch::started;
  for (const int rank : started_targets_) {
    std::uint32_t& posts = server_.posts[rank];
    const p2p::Need post{
        .kind = p2p::Need::Kind::meeting, .context = communicator_->context(comm::Purpose::one_sided), .rank = rank};
    if (posts == 0)
      p2p::wait_until([&] { return posts != 0 || memory_.is_damaged(); },
                      [&](p2p::Needs& needs) { needs.list.push_back(post); });
    if (posts == 0) memory_.require_undamaged();
    --posts;
    permissions_[rank] = Permission::started;
  }
}

void Window::complete() {
  if (epoch_ != Epoch::started) memory_.require_undamaged();
  if (epoch_ != Epoch::started) fail(ErrorCode::rma_sync, "no access epoch was started: call MPI_Win_start first");
  for (const int rank : started_targets_) {
    client_.command(rank, Command::complete);
    if (memory_.is_dynamic()) client_.ask_to_confirm(rank);  // the reply reports refused accesses
    permissions_[rank] = Permission::none;
  }
  for (const int rank : started_targets_) client_.await(rank);
  epoch_ = Epoch::none;
  report_errors();
}

void Window::wait() {
  require_exposure_epoch();
  const std::size_t origins = posted_origins_.value_or(0);
  if (server_.completions < origins)
    p2p::wait_until([&] { return server_.completions >= origins || memory_.is_damaged(); });
  if (server_.completions < origins || UpdateLock::has_met_dead_holder) memory_.require_undamaged();
  server_.completions -= origins;
  posted_origins_.reset();
}

bool Window::test() {
  require_exposure_epoch();
  if (server_.completions < posted_origins_) p2p::progress_politely();
  if (server_.completions < posted_origins_ && !memory_.is_damaged()) return false;
  wait();
  return true;
}

void Window::lock(int rank, std::optional<LockKind> kind) {
  epoch_ != Epoch::locked ? require_no_access_epoch() : memory_.require_undamaged();
  if (permissions_[rank] != Permission::none) fail(ErrorCode::rma_sync, "rank {} is locked already", rank);
  epoch_ = Epoch::locked;
  ++locked_targets_;
  take_lock(rank, kind);
}

void Window::unlock(int rank) {
  if (epoch_ != Epoch::locked || permissions_[rank] == Permission::none) {
    memory_.require_undamaged();
    fail(ErrorCode::rma_sync, "rank {} was not locked with MPI_Win_lock", rank);
  }
  release_lock(rank);
  if (--locked_targets_ == 0) epoch_ = Epoch::none;
  client_.await(rank);
  synchronize_memory();
  report_errors();
}

// Direct parts are locked at once, since the user may load and store there. The others are locked on first use.
void Window::lock_all(std::optional<LockKind> kind) {
  require_no_access_epoch();
  epoch_ = Epoch::locked_all;
  lock_of_all_ = kind;
  for (const int rank : memory_.direct_ranks()) take_lock(rank, kind);
}

void Window::unlock_all() {
  if (epoch_ != Epoch::locked_all) memory_.require_undamaged();
  if (epoch_ != Epoch::locked_all) fail(ErrorCode::rma_sync, "the window was not locked with MPI_Win_lock_all");
  permissions_.for_each([this](int rank, Permission /*permission*/) { release_lock(rank); });
  epoch_ = Epoch::none;
  await_all(Completion::at_origin);
  synchronize_memory();
  report_errors();
}

void Window::take_lock(int rank, std::optional<LockKind> kind) {
  if (!kind) {
    permissions_[rank] = Permission::unchecked;
    return;
  }
  permissions_[rank] = kind == LockKind::shared ? Permission::shared_lock : Permission::exclusive_lock;
  if (memory_[rank].is_direct()) return memory_.acquire(rank, *kind);
  if (!atomics_.lock(rank, *kind)) client_.command(rank, Command::lock, *kind);
}

// After this and client_.await(rank), all accesses have taken effect at that rank.
void Window::release_lock(int rank) {
  const Permission permission = std::exchange(permissions_[rank], Permission::none);
  const bool is_direct = memory_[rank].is_direct();
  if (permission != Permission::shared_lock && permission != Permission::exclusive_lock) {
    if (!is_direct) client_.ask_to_confirm(rank);
    return;
  }
  const LockKind kind = permission == Permission::shared_lock ? LockKind::shared : LockKind::exclusive;
  if (is_direct) {
    if (memory_.release(rank, kind)) client_.command(rank, Command::retry_locks);
  } else if (!atomics_.unlock(rank)) {
    client_.command(rank, Command::unlock, kind);
  }
}

}  // namespace mpid::rma
