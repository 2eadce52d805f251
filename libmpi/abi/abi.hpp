// What every binding includes: the MPI_* names of the ABI that it is compiled for, and the conversions between that
// ABI and the core. In MPICH's ABI all handles are `int`, so nothing may overload on their types.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <type_traits>
#include <utility>

#include "libmpi/p2p/request.hpp"
#include "libmpi/support/buffer.hpp"
#include "libmpi/support/current_call.hpp"
#include "libmpi/support/engine_lock.hpp"
#include "libmpi/support/error.hpp"
#include "libmpi/support/handles.hpp"
#include MPID_ABI_ENCODING

namespace mpid::abi {

// Handles

constexpr HandleIndex null_index(ObjectKind kind) {
  constexpr HandleIndex by_kind[] = {256, 512, 320, 280, 264, 304, 0, 296, 32, 384, 288, 272};
  return by_kind[static_cast<int>(kind)];
}

// Null for the null handle, and for one that is not valid.
template <class T, class Handle>
T* object_of(Handle handle) {
  return handles.find<T>(encoding::index_of(T::object_kind, handle));
}

[[noreturn, gnu::cold]] void fail_for_handle(ObjectKind kind, std::uintptr_t index);

template <class T, class Handle>
T& checked(Handle handle) {
  const std::uintptr_t index = encoding::index_of(T::object_kind, handle);
  T* object = handles.find<T>(index);
  if (object == nullptr) [[unlikely]]
    fail_for_handle(T::object_kind, index);
  return *object;
}

// Gives the user a reference.
template <class Handle>
Handle new_handle(Object& object) {
  return encoding::handle_at<Handle>(object.kind(), handles.publish(object));
}

// The same for an operation that goes on after the call.
inline MPI_Request new_running_request(p2p::Request& request) {
  request.go_on_in_background();
  return new_handle<MPI_Request>(request);
}

// The handle that the user has, or the null handle.
template <class Handle>
Handle handle_of(const Object& object) {
  return encoding::handle_at<Handle>(object.kind(), object.handle() != 0 ? object.handle() : null_index(object.kind()));
}

// Takes the user's reference back, which may delete the object, and leaves the null handle.
template <class Handle>
void free_handle(Object& object, Handle* handle) {
  *handle = encoding::handle_at<Handle>(object.kind(), null_index(object.kind()));
  handles.withdraw(object);
}

// Ranks, tags and errors. All ABIs use the same few negative values, each in its own order. The conversions permute
// them, so an invalid value stays invalid.

constexpr int core_rank(int rank) {
  constexpr int unused = -10 - MPI_ANY_SOURCE - MPI_PROC_NULL - MPI_ROOT;
  if (rank >= 0) return rank;
  if (rank == MPI_ANY_SOURCE) return p2p::any_source;
  if (rank == MPI_PROC_NULL) return p2p::no_process;
  if (rank == MPI_ROOT) return p2p::root_process;
  return rank == unused ? -2 : rank;
}

constexpr int abi_rank(int rank) {
  if (rank >= 0) return rank;
  if (rank == p2p::any_source) return MPI_ANY_SOURCE;
  if (rank == p2p::no_process) return MPI_PROC_NULL;
  if (rank == p2p::root_process) return MPI_ROOT;
  return rank == -2 ? -10 - MPI_ANY_SOURCE - MPI_PROC_NULL - MPI_ROOT : rank;
}

constexpr int core_tag(int tag) {
  if (tag == MPI_ANY_TAG) return p2p::any_tag;
  return tag == p2p::any_tag ? MPI_ANY_TAG : tag;
}

constexpr int abi_tag(int tag) { return core_tag(tag); }

// A user's code keeps its distance above the last predefined code. The codes of MPI_T have their standard values in the
// core. A number that is invalid in this ABI is invalid in the core.
ErrorCode core_error(int code);
int abi_error(ErrorCode code);

// Statuses

// MPI_ERROR is not read, since most calls leave it undefined.
inline p2p::Status read_status(const MPI_Status& status) {
  return {.source = core_rank(status.MPI_SOURCE),
          .tag = core_tag(status.MPI_TAG),
          .bytes = encoding::status_bytes(status),
          .cancelled = encoding::status_cancelled(status)};
}

// Fails for a null pointer and for MPI_STATUS_IGNORE.
p2p::Status read_status(const MPI_Status* status);

// Leaves MPI_ERROR alone, and does nothing for MPI_STATUS_IGNORE.
inline void write_status(MPI_Status* out, const p2p::Status& status) {
  if (out == MPI_STATUS_IGNORE || out == nullptr) return;
  out->MPI_SOURCE = abi_rank(status.source);
  out->MPI_TAG = abi_tag(status.tag);
  encoding::set_private_status(*out, status.bytes, status.cancelled);
}

// Pointer arguments

[[noreturn, gnu::cold]] void fail_for_null(const char* name);
[[noreturn, gnu::cold]] void fail_for_range(std::int64_t value);

// Fails if a pointer argument is null, and otherwise dereferences it, unless it points to void.
template <class T>
std::add_lvalue_reference_t<T> required(T* pointer, const char* name) {
  if (pointer == nullptr) [[unlikely]]
    fail_for_null(name);
  if constexpr (!std::is_void_v<T>) return *pointer;
}

// Writes a result. It fails if an integer does not fit, which can happen because the int and large-count forms of a
// function share one binding.
template <class T, class Value>
void store(T* out, Value value, const char* name = "a result") {
  if constexpr (std::is_integral_v<T> && std::is_integral_v<Value> && sizeof(T) < sizeof(Value)) {
    if (!std::in_range<T>(value)) fail_for_range(static_cast<std::int64_t>(value));
  }
  required(out, name) = static_cast<T>(value);
}

// The entry point. The generator puts each binding into one, as its row in tables/functions.tsv says:
//
//   const EntryPoint entry_point("MPI_Send");
//   try { mpi_send(...); return MPI_SUCCESS; }
//   catch (...) { return raise_caught(ObjectKind::communicator, comm); }

class EntryPoint {
 public:
  template <std::size_t size>
  [[gnu::always_inline]] explicit EntryPoint(const char (&function)[size]) : call_(function) {}

 private:
  Locked locked_;
  CurrentCall call_;
};

// The entry point of a function that any thread may call, whatever the thread level. Hang reports still show the call
// of the program's MPI thread.
class GuestEntryPoint {
 public:
  explicit GuestEntryPoint(const char* function) : outer_(std::exchange(current_call, function)) {}
  GuestEntryPoint(const GuestEntryPoint&) = delete;
  ~GuestEntryPoint() { current_call = outer_; }

 private:
  LockedAsGuest locked_;
  const char* outer_;
};

// Passes the exception that is being handled to an error handler: that of its origin, else of the handle's object, else
// the default.
[[gnu::cold]] int raise_caught_at(ObjectKind kind, std::uintptr_t index);
[[gnu::cold]] int raise_caught();

template <class Handle>
[[gnu::cold, gnu::noinline]] int raise_caught(ObjectKind kind, Handle handle) {
  return raise_caught_at(kind, encoding::index_of(kind, handle));
}

// Open MPI's C++ classes ignore error codes, and expect an exception from the C function. It can pass through an entry
// point only when that has let go of everything, so this is its last call after an error. It returns `code`.
inline void (*throw_for_classes)(int code) = nullptr;
[[gnu::cold]] int throw_if_owed(int code, int raised);

template <class Handle>
Handle value_or_zero(const Handle* handle) {
  return handle != nullptr ? *handle : Handle{};
}

}  // namespace mpid::abi

// Nearly every line of a binding converts between the ABI and the core, so the bindings see these names unqualified.
namespace mpid::bindings {
using namespace abi;
}  // namespace mpid::bindings
