#include "libmpi/rma/window.hpp"

#include <algorithm>
#include <limits>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/construct/communicators.hpp"

namespace mpid::rma {
namespace {

// Returns the displacement in bytes.
Count checked_offset(const Part& part, int rank, Count displacement, const Buffer& target) {
  if (displacement < 0) fail(ErrorCode::disp, "the target displacement {} is negative", displacement);
  const datatype::Datatype::Span span = span_of(target);
  Count offset = 0;
  Count first = 0;
  if (__builtin_mul_overflow(displacement, part.displacement_unit, &offset) ||
      __builtin_add_overflow(offset, reinterpret_cast<std::intptr_t>(target.base) + span.offset, &first) || first < 0 ||
      span.bytes > part.bytes - first) [[unlikely]] {
    fail(ErrorCode::rma_range,
         "{} bytes at displacement {}, in units of {}, lie outside the {} bytes of the window at rank {}", span.bytes,
         displacement, part.displacement_unit, part.bytes, rank);
  }
  return offset;
}

}  // namespace

Window::Window(comm::Communicator& parent, const WindowShape& shape)
    : attached::ErrorTarget(object_kind),
      flavor(shape.flavor),
      size(shape.bytes),
      disp_unit(static_cast<int>(std::min<Count>(shape.displacement_unit, std::numeric_limits<int>::max()))),
      communicator_(construct::duplicate_for_setup(parent)),
      memory_(*communicator_, shape),
      permissions_(memory_.near_ranks()),
      client_(*communicator_, memory_.near_ranks()),
      server_(*communicator_, memory_) {
  base = memory_.own().base;
  communicator_->governor = nullptr;
}

void Window::close() {
  await_all(Completion::at_target);
  try {
    memory_.is_damaged() ? coll::skip_collectives(*communicator_) : coll::barrier(*communicator_);
  } catch (const MpiError& error) {
    if (!is_interruption(error.code)) throw;
  }
  server_.stop();
  memory_.close_to_devices();
}

Ref<p2p::Request> Window::access(int rank, Count displacement, Access& access) {
  require_permission(rank);
  is_accessed_ = true;
  Buffer& target = access.target;
  if (target.bytes == 0) return {};
  const Part part = memory_[rank];
  const bool dynamic = memory_.is_dynamic();
  target.base = datatype::Datatype::displaced(
      target.base, dynamic ? displacement : checked_offset(part, rank, displacement, target));
  if (!part.is_direct()) {
    if (epoch_ == Epoch::locked_all && permission_for(rank) == Permission::none) take_lock(rank, lock_of_all_);
    if (memory_.has_gates() && atomics_.try_access(rank, access, part.remote)) return {};
    return client_.access(rank, access, part.remote);
  }
  target.base = datatype::Datatype::displaced(part.base, reinterpret_cast<std::intptr_t>(target.base));
  if (dynamic && !memory_.regions().cover(target)) {
    fail(ErrorCode::rma_range, "the access at {:#x} lies outside the memory attached to the window", displacement);
  }
  memory_.has_gates() && access.is_atomic() ? memory_.update_inside_gate(rank, access)
                                            : execute(access, part.locks->updates);
  return {};
}

void Window::flush_remote(int rank, Completion completion) {
  if (memory_.has_gates()) atomics_.before_flush(rank);
  if (completion == Completion::at_target) client_.ask_to_confirm(rank);
  client_.await(rank);
  report_errors();
}

bool Window::await_fetches(int rank) {
  if (!memory_[rank].is_direct()) client_.await(rank);
  return !memory_.is_damaged();
}

void Window::report_errors() {
  memory_.require_undamaged();
  client_.report_refusals();
}

void Window::flush_all(Completion completion) {
  memory_.require_undamaged();
  if (epoch_ == Epoch::none) fail(ErrorCode::rma_sync, "no access epoch is open: lock the window first");
  synchronize_memory();
  if (!memory_.all_direct()) await_all(completion);
  report_errors();
}

void Window::await_all(Completion completion) {
  if (memory_.has_gates()) atomics_.before_flush_of_all();
  if (completion == Completion::at_target) client_.for_each_target([this](int rank) { client_.ask_to_confirm(rank); });
  client_.for_each_target([this](int rank) { client_.await(rank); });
}

}  // namespace mpid::rma
