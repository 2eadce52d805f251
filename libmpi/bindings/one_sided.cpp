// One-sided accesses, and the epochs around them.
#include <array>
#include <cstring>
#include <mutex>

#include "libmpi/abi/abi.hpp"
#include "libmpi/bindings/buffers.hpp"
#include "libmpi/rma/window.hpp"

namespace mpid::bindings {
namespace {

// Returns false for MPI_PROC_NULL.
bool is_target(const rma::Window& window, int rank) {
  const int ranks = window.communicator().size();
  if (rank >= 0 && rank < ranks) [[likely]]
    return true;
  if (rank != MPI_PROC_NULL)
    fail(ErrorCode::rank, "the target {} is not among the {} ranks of the window", rank, ranks);
  return false;
}

struct UserData {
  const void* address;
  Count count;
  MPI_Datatype type;
};

struct UserTarget {
  int rank;
  Count displacement;
  Count count;
  MPI_Datatype type;
};

Buffer buffer_of(const UserData& data) { return checked_buffer(data.address, data.count, data.type); }

Buffer buffer_of(const UserTarget& target) {
  const datatype::Datatype& type = checked_datatype(target.type);
  checked_bytes(target.count, type);
  return type.host_buffer(nullptr, target.count);
}

void require_fit(const Buffer& from, const Buffer& to, const char* name) {
  if (from.bytes > to.bytes) [[unlikely]]
    fail(ErrorCode::truncate, "{} bytes do not fit the {} of the {} buffer", from.bytes, to.bytes, name);
}

// Types that differ only in name, such as MPI_LONG and MPI_INT64_T, are accepted.
void require_elements(const UserData& data, const Buffer& buffer, const datatype::Datatype* element, const char* name) {
  const datatype::Datatype* own = checked<datatype::Datatype>(data.type).made_of();
  if (own == element || element == nullptr || buffer.bytes == 0) return;
  if (own == nullptr || own->predefined()->scalar != element->predefined()->scalar ||
      buffer.bytes % element->size() != 0) {
    fail(ErrorCode::type, "the {} datatype is not built from {}, as the target's is", name,
         element->predefined()->name);
  }
}

// The request argument of MPI_Rput and its like; empty for the calls that have none.
class OptionalRequest {
 public:
  OptionalRequest() = default;
  OptionalRequest(MPI_Request* request) : request_(&required(request, "request")) {}

  bool has_request() const { return request_ != nullptr; }

  void report(rma::Window& window, Ref<p2p::Request> request = {}) const {
    if (request_ != nullptr) hand_out(window, std::move(request));
  }

 private:
  [[gnu::noinline]] void hand_out(rma::Window& window, Ref<p2p::Request> request) const {
    if (!request) {
      request = make_ref<p2p::Request>();
      request->complete();
      window.progress_while_polling();
    }
    request->owner = Ref<Object>(window);
    *request_ = new_handle<MPI_Request>(*request);
  }

  MPI_Request* request_ = nullptr;
};

[[gnu::noinline]] void put_or_get_slowly(rma::Access::Kind kind, rma::Window& window, const UserData& data,
                                         const UserTarget& target, OptionalRequest out_request) {
  const bool putting = kind == rma::Access::Kind::put;
  const Buffer here = buffer_of(data);
  rma::Access access{.kind = kind, .target = buffer_of(target), .has_request = out_request.has_request()};
  if (!is_target(window, target.rank)) return out_request.report(window);
  putting ? require_fit(here, access.target, "target") : require_fit(access.target, here, "origin");
  (putting ? access.origin : access.result) = here;
  out_request.report(window, window.access(target.rank, target.displacement, access));
}

// Put and get, with a fast path for the usual case: the same contiguous type and count at both ends.
template <rma::Access::Kind kind>
[[gnu::always_inline]] inline void put_or_get(UserData data, UserTarget target, MPI_Win win,
                                              OptionalRequest out_request) {
  constexpr bool putting = kind == rma::Access::Kind::put;
  rma::Window& window = checked<rma::Window>(win);
  const datatype::Datatype& type = checked_datatype(data.type);
  if (data.type == target.type && data.count == target.count && type.dense()) [[likely]] {
    const Buffer there = type.host_buffer(nullptr, data.count);
    const Buffer here = checked_buffer(data.address, data.count, type);
    const bool is_plain = here.layout == nullptr && here.bytes != 0;
    if (std::byte* address = is_plain ? window.find_direct(target.rank, target.displacement, there).address : nullptr)
        [[likely]] {
      std::memcpy(putting ? address : here.base, putting ? here.base : address, here.bytes);
      return out_request.report(window);
    }
  }
  put_or_get_slowly(kind, window, UserData{data}, UserTarget{target}, out_request);
}

// `result` is null for an access that fetches nothing.
void accumulate(const UserData& origin, const UserData* result, const UserTarget& target, MPI_Op op, MPI_Win win,
                OptionalRequest out_request) {
  rma::Window& window = checked<rma::Window>(win);
  const datatype::Datatype& type = checked<datatype::Datatype>(target.type);
  rma::Access access{.kind = result != nullptr ? rma::Access::Kind::get_accumulate : rma::Access::Kind::accumulate,
                     .target = buffer_of(target),
                     .op = &checked<op::Op>(op),
                     .element = type.made_of(),
                     .has_request = out_request.has_request()};
  access.op->check_accumulates(type);
  if (access.op->id() != op::OpId::no_op) {
    access.origin = buffer_of(origin);
    require_elements(origin, access.origin, access.element, "origin");
    require_fit(access.origin, access.target, "target");
  }
  if (result != nullptr) {
    access.result = buffer_of(*result);
    require_elements(*result, access.result, access.element, "result");
    require_fit(access.target, access.result, "result");
  }
  if (!is_target(window, target.rank)) return out_request.report(window);
  out_request.report(window, window.access(target.rank, target.displacement, access));
}

// The fast path of an accumulate: the same predefined type and count at both ends. Returns whether it applies.
bool accumulate_directly(const UserData& origin, const UserTarget& target, MPI_Op op, MPI_Win win) {
  rma::Window& window = checked<rma::Window>(win);
  const datatype::Datatype& type = checked<datatype::Datatype>(target.type);
  if (origin.type != target.type || origin.count != target.count || type.predefined() == nullptr) return false;
  const op::Op& operation = checked<op::Op>(op);
  const op::Kernel kernel = operation.kernel(type);
  if (kernel == nullptr || operation.id() == op::OpId::no_op) return false;
  const Buffer data = checked_buffer(origin.address, origin.count, type);
  const auto [address, locks] =
      window.find_direct(target.rank, target.displacement, type.host_buffer(nullptr, target.count));
  if (locks == nullptr || data.layout != nullptr) return false;
  const std::lock_guard guard(locks->updates);
  kernel(data.base, address, address, target.count);
  return true;
}

[[gnu::flatten]] void mpi_put(const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_type, int rank,
                              MPI_Aint disp, MPI_Count count, MPI_Datatype type, MPI_Win win) {
  put_or_get<rma::Access::Kind::put>({origin_addr, origin_count, origin_type}, {rank, disp, count, type}, win, {});
}

void mpi_rput(const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_type, int rank, MPI_Aint disp,
              MPI_Count count, MPI_Datatype type, MPI_Win win, MPI_Request* request) {
  put_or_get<rma::Access::Kind::put>({origin_addr, origin_count, origin_type}, {rank, disp, count, type}, win, request);
}

[[gnu::flatten]] void mpi_get(void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_type, int rank,
                              MPI_Aint disp, MPI_Count count, MPI_Datatype type, MPI_Win win) {
  put_or_get<rma::Access::Kind::get>({origin_addr, origin_count, origin_type}, {rank, disp, count, type}, win, {});
}

void mpi_rget(void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_type, int rank, MPI_Aint disp,
              MPI_Count count, MPI_Datatype type, MPI_Win win, MPI_Request* request) {
  put_or_get<rma::Access::Kind::get>({origin_addr, origin_count, origin_type}, {rank, disp, count, type}, win, request);
}

void mpi_accumulate(const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_type, int rank, MPI_Aint disp,
                    MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Win win) {
  if (accumulate_directly({origin_addr, origin_count, origin_type}, {rank, disp, count, type}, op, win)) return;
  accumulate({origin_addr, origin_count, origin_type}, nullptr, {rank, disp, count, type}, op, win, {});
}

void mpi_raccumulate(const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_type, int rank, MPI_Aint disp,
                     MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Win win, MPI_Request* request) {
  accumulate({origin_addr, origin_count, origin_type}, nullptr, {rank, disp, count, type}, op, win, request);
}

void mpi_get_accumulate(const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_type, void* result_addr,
                        MPI_Count result_count, MPI_Datatype result_type, int rank, MPI_Aint disp, MPI_Count count,
                        MPI_Datatype type, MPI_Op op, MPI_Win win) {
  const UserData result{result_addr, result_count, result_type};
  accumulate({origin_addr, origin_count, origin_type}, &result, {rank, disp, count, type}, op, win, {});
}

void mpi_rget_accumulate(const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_type, void* result_addr,
                         MPI_Count result_count, MPI_Datatype result_type, int rank, MPI_Aint disp, MPI_Count count,
                         MPI_Datatype type, MPI_Op op, MPI_Win win, MPI_Request* request) {
  const UserData result{result_addr, result_count, result_type};
  accumulate({origin_addr, origin_count, origin_type}, &result, {rank, disp, count, type}, op, win, request);
}

[[gnu::flatten]] void mpi_fetch_and_op(const void* origin_addr, void* result_addr, MPI_Datatype datatype, int rank,
                                       MPI_Aint disp, MPI_Op op, MPI_Win win) {
  rma::Window& window = checked<rma::Window>(win);
  const datatype::Datatype& type = checked<datatype::Datatype>(datatype);
  if (type.predefined() == nullptr) fail(ErrorCode::type, "the datatype is not a predefined one");
  const op::Op& operation = checked<op::Op>(op);
  const op::Kernel kernel = operation.kernel(type);
  if (kernel == nullptr) operation.check_accumulates(type);
  if (!is_target(window, rank)) return;
  const Buffer origin = operation.id() != op::OpId::no_op ? checked_buffer(origin_addr, 1, type) : Buffer{};
  const Buffer result = checked_buffer(result_addr, 1, type);
  const Buffer target = type.host_buffer(nullptr, 1);
  const auto [address, locks] = window.find_direct(rank, disp, target);
  if (locks != nullptr && kernel != nullptr && origin.layout == nullptr && result.layout == nullptr) [[likely]] {
    const std::lock_guard guard(locks->updates);
    std::memcpy(result.base, address, target.bytes);
    if (origin.bytes != 0) kernel(origin.base, address, address, 1);
    return;
  }
  rma::Access access{rma::Access::Kind::get_accumulate, origin, result, target, &operation, &type};
  window.access(rank, disp, access);
}

bool can_be_compared(const datatype::Datatype& type) {
  if (type.predefined() == nullptr) return false;
  const datatype::Family family = type.predefined()->family;
  return family == datatype::Family::c_integer || family == datatype::Family::fortran_integer ||
         family == datatype::Family::logical || family == datatype::Family::byte ||
         family == datatype::Family::character;
}

void mpi_compare_and_swap(const void* origin_addr, const void* compare_addr, void* result_addr, MPI_Datatype datatype,
                          int rank, MPI_Aint disp, MPI_Win win) {
  rma::Window& window = checked<rma::Window>(win);
  const datatype::Datatype& type = checked<datatype::Datatype>(datatype);
  if (!can_be_compared(type)) fail(ErrorCode::type, "the datatype is not a predefined integer, logical or byte");
  if (!is_target(window, rank)) return;
  constexpr std::size_t widest_integer_bytes = 16;
  std::array<std::byte, 2 * widest_integer_bytes> values;
  const auto bytes = static_cast<std::size_t>(type.size());
  checked_buffer(origin_addr, 1, type).pack(0, {values.data(), bytes});
  checked_buffer(compare_addr, 1, type).pack(0, {values.data() + bytes, bytes});
  rma::Access access{.kind = rma::Access::Kind::compare_and_swap,
                     .origin = bytes_at(values.data(), 2 * bytes),
                     .result = checked_buffer(result_addr, 1, type),
                     .target = type.host_buffer(nullptr, 1)};
  window.access(rank, disp, access);
}

void check_assertions(int given, int allowed) {
  if ((given & ~allowed) != 0) fail(ErrorCode::assert, "the assertion {} is not valid for this call", given);
}

void mpi_win_fence(int assertions, MPI_Win win) {
  rma::Window& window = checked<rma::Window>(win);
  check_assertions(assertions, MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED);
  window.fence((assertions & MPI_MODE_NOSUCCEED) == 0);
}

void mpi_win_post(MPI_Group group, int assertions, MPI_Win win) {
  rma::Window& window = checked<rma::Window>(win);
  check_assertions(assertions, MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT);
  window.post(checked<comm::Group>(group));
}

void mpi_win_start(MPI_Group group, int assertions, MPI_Win win) {
  rma::Window& window = checked<rma::Window>(win);
  check_assertions(assertions, MPI_MODE_NOCHECK);
  window.start(checked<comm::Group>(group));
}

void mpi_win_complete(MPI_Win win) { checked<rma::Window>(win).complete(); }

void mpi_win_wait(MPI_Win win) { checked<rma::Window>(win).wait(); }

void mpi_win_test(MPI_Win win, int* flag) {
  rma::Window& window = checked<rma::Window>(win);
  int& over = required(flag, "flag");
  over = window.test() ? 1 : 0;
}

std::optional<rma::LockKind> lock_to_take(rma::LockKind kind, int assertions) {
  check_assertions(assertions, MPI_MODE_NOCHECK);
  return assertions == 0 ? std::optional(kind) : std::nullopt;
}

void mpi_win_lock(int lock_type, int rank, int assertions, MPI_Win win) {
  rma::Window& window = checked<rma::Window>(win);
  if (lock_type != MPI_LOCK_SHARED && lock_type != MPI_LOCK_EXCLUSIVE) {
    fail(ErrorCode::locktype, "the lock type {} is neither MPI_LOCK_SHARED nor MPI_LOCK_EXCLUSIVE", lock_type);
  }
  const auto kind =
      lock_to_take(lock_type == MPI_LOCK_SHARED ? rma::LockKind::shared : rma::LockKind::exclusive, assertions);
  if (is_target(window, rank)) window.lock(rank, kind);
}

void mpi_win_unlock(int rank, MPI_Win win) {
  rma::Window& window = checked<rma::Window>(win);
  if (is_target(window, rank)) window.unlock(rank);
}

void mpi_win_lock_all(int assertions, MPI_Win win) {
  rma::Window& window = checked<rma::Window>(win);
  window.lock_all(lock_to_take(rma::LockKind::shared, assertions));
}

void mpi_win_unlock_all(MPI_Win win) { checked<rma::Window>(win).unlock_all(); }

void mpi_win_flush(int rank, MPI_Win win) {
  rma::Window& window = checked<rma::Window>(win);
  if (is_target(window, rank)) window.flush(rank, rma::Window::Completion::at_target);
}

void mpi_win_flush_local(int rank, MPI_Win win) {
  rma::Window& window = checked<rma::Window>(win);
  if (is_target(window, rank)) window.flush(rank, rma::Window::Completion::at_origin);
}

void mpi_win_flush_all(MPI_Win win) { checked<rma::Window>(win).flush_all(rma::Window::Completion::at_target); }

void mpi_win_flush_local_all(MPI_Win win) { checked<rma::Window>(win).flush_all(rma::Window::Completion::at_origin); }

void mpi_win_sync(MPI_Win win) { checked<rma::Window>(win).synchronize_memory(); }

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/one_sided.inc"
