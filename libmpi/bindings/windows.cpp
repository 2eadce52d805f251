// Making, freeing and asking about windows.
#include <array>
#include <string_view>

#include "libmpi/abi/abi.hpp"
#include "libmpi/bindings/hints.hpp"
#include "libmpi/comm/hints.hpp"
#include "libmpi/rma/window.hpp"

namespace mpid::bindings {
namespace {

struct KnownHint {
  std::string_view key;
  std::string_view initial;
};

// We need none of these assertions, and only store them for the user to read back.
constexpr std::array<KnownHint, 6> assertions{{{"no_locks", "false"},
                                               {"accumulate_ordering", "rar,raw,war,waw"},
                                               {"accumulate_ops", "same_op_no_op"},
                                               {"mpi_accumulate_granularity", "0"},
                                               {"same_size", "false"},
                                               {"same_disp_unit", "false"}}};

void take_promises(rma::Window& window, const attached::Info& given) {
  for (const KnownHint& hint : assertions) {
    if (const std::string* value = given.find(hint.key)) window.hints->set(hint.key, *value);
  }
}

rma::Window& make_window(rma::WindowShape shape, MPI_Info info, MPI_Comm comm, MPI_Win* win) {
  comm::Communicator& communicator = checked<comm::Communicator>(comm);
  const attached::Info& given = checked_hints(info);
  required(win, "win");
  if (communicator.is_inter()) fail(ErrorCode::comm, "a window needs an intra-communicator");
  if (shape.bytes < 0) fail(ErrorCode::size, "the size {} is negative", shape.bytes);
  if (shape.displacement_unit <= 0) {
    fail(ErrorCode::disp, "the displacement unit {} is not positive", shape.displacement_unit);
  }
  if (shape.flavor == rma::WindowFlavor::create && shape.base == nullptr && shape.bytes > 0)
    fail(ErrorCode::base, "a window of {} bytes cannot start at a null pointer", shape.bytes);
  shape.may_leave_gaps = given.is_true("alloc_shared_noncontig");

  const Ref<rma::Window> window = make_ref<rma::Window>(communicator, shape);
  window->hints = make_ref<attached::Info>();
  for (const KnownHint& hint : assertions) window->hints->set(hint.key, hint.initial);
  if (shape.flavor == rma::WindowFlavor::shared) {
    window->hints->set("alloc_shared_noncontig", shape.may_leave_gaps ? "true" : "false");
  }
  window->hints->set("mpi_memory_alloc_kinds", comm::memory_kinds());
  take_promises(*window, given);
  *win = new_handle<MPI_Win>(*window);
  return *window;
}

void allocate_window(const rma::WindowShape& shape, MPI_Info info, MPI_Comm comm, void* baseptr, MPI_Win* win) {
  void*& base = required(static_cast<void**>(baseptr), "baseptr");
  base = make_window(shape, info, comm, win).base;
}

rma::AttachedRegions& regions_of(MPI_Win win) {
  rma::Window& window = checked<rma::Window>(win);
  if (window.flavor != rma::WindowFlavor::dynamic) fail(ErrorCode::rma_flavor, "the window is not a dynamic one");
  return window.memory().regions();
}

// The first rank whose part is not empty; if there is none, rank 0.
int first_part_with_memory(rma::Window& window) {
  for (int rank = 0; rank < window.communicator().size(); ++rank) {
    if (window.memory()[rank].bytes > 0) return rank;
  }
  return 0;
}

void mpi_win_create(void* base, MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm, MPI_Win* win) {
  make_window({rma::WindowFlavor::create, base, size, disp_unit}, info, comm, win);
}

void mpi_win_allocate(MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm, void* baseptr, MPI_Win* win) {
  allocate_window({rma::WindowFlavor::allocate, nullptr, size, disp_unit}, info, comm, baseptr, win);
}

void mpi_win_allocate_shared(MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm, void* baseptr,
                             MPI_Win* win) {
  allocate_window({rma::WindowFlavor::shared, nullptr, size, disp_unit}, info, comm, baseptr, win);
}

void mpi_win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win* win) {
  make_window({rma::WindowFlavor::dynamic}, info, comm, win);
}

void mpi_win_free(MPI_Win* win) {
  rma::Window& window = checked<rma::Window>(required(win, "win"));
  if (!window.memory().is_damaged()) window.require_no_open_access();
  window.attributes.erase_all(window);
  window.close();
  free_handle(window, win);
}

void mpi_win_attach(MPI_Win win, void* base, MPI_Aint size) {
  rma::AttachedRegions& regions = regions_of(win);
  if (size < 0) fail(ErrorCode::size, "the size {} is negative", size);
  regions.attach(base, size);
}

void mpi_win_detach(MPI_Win win, const void* base) { regions_of(win).detach(base); }

// A part that is not mapped here counts as empty.
void mpi_win_shared_query(MPI_Win win, int rank, MPI_Aint* size, auto* disp_unit, void* baseptr) {
  rma::Window& window = checked<rma::Window>(win);
  if (window.flavor == rma::WindowFlavor::dynamic)
    fail(ErrorCode::rma_flavor, "a dynamic window has no memory to share");
  if (rank == MPI_PROC_NULL) rank = first_part_with_memory(window);
  const int ranks = window.communicator().size();
  if (rank < 0 || rank >= ranks) fail(ErrorCode::rank, "rank {} is not among the {} of the window", rank, ranks);
  const rma::Part part = window.memory()[rank];
  store(size, part.base != nullptr ? part.bytes : 0, "size");
  store(disp_unit, part.displacement_unit, "disp_unit");
  required(static_cast<void**>(baseptr), "baseptr") = part.base;
}

void mpi_win_get_group(MPI_Win win, MPI_Group* group) {
  comm::Group& members = checked<rma::Window>(win).communicator().group();
  required(group, "group");
  *group = new_handle<MPI_Group>(members);
}

void mpi_win_set_info(MPI_Win win, MPI_Info info) {
  rma::Window& window = checked<rma::Window>(win);
  take_promises(window, checked_hints(info));
}

void mpi_win_get_info(MPI_Win win, MPI_Info* info_used) {
  give_info(checked<rma::Window>(win).hints->copy(), info_used);
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/windows.inc"
