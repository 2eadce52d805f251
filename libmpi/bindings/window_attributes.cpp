#include "libmpi/bindings/attributes.hpp"
#include "libmpi/rma/window.hpp"

namespace mpid::bindings {
namespace {

// The predefined attributes: the base address itself, and the addresses of the other values. Empty for any other key.
std::optional<const void*> predefined_attribute(const rma::Window& window, int keyval) {
  static_assert(sizeof window.size == sizeof(MPI_Aint));
  // By WindowFlavor.
  static constexpr int flavors[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC,
                                    MPI_WIN_FLAVOR_SHARED};
  static constexpr int model = MPI_WIN_UNIFIED;
  if (keyval == MPI_WIN_BASE) return window.base;
  if (keyval == MPI_WIN_SIZE) return &window.size;
  if (keyval == MPI_WIN_DISP_UNIT) return &window.disp_unit;
  if (keyval == MPI_WIN_CREATE_FLAVOR) return &flavors[static_cast<int>(window.flavor)];
  if (keyval == MPI_WIN_MODEL) return &model;
  return std::nullopt;
}

void mpi_win_create_keyval(MPI_Win_copy_attr_function* /*copy_fn*/, MPI_Win_delete_attr_function* delete_fn,
                           int* keyval, void* extra_state) {
  give_keyval(ObjectKind::window, {}, delete_callback<MPI_Win>(delete_fn, extra_state), keyval);
}

void mpi_win_free_keyval(int* keyval) { free_keyval(ObjectKind::window, keyval); }

void mpi_win_set_attr(MPI_Win win, int keyval, void* value) { set_attribute(checked<rma::Window>(win), keyval, value); }

void mpi_win_get_attr(MPI_Win win, int keyval, void* value, int* flag) {
  const auto& window = checked<rma::Window>(win);
  if (const std::optional<const void*> predefined = predefined_attribute(window, keyval)) {
    store_attribute(value, flag, predefined);
  } else {
    get_attribute(window, keyval, value, flag);
  }
}

void mpi_win_delete_attr(MPI_Win win, int keyval) { delete_attribute(checked<rma::Window>(win), keyval); }

void mpi_win_set_name(MPI_Win win, const char* name) { set_name(checked<rma::Window>(win), name); }

void mpi_win_get_name(MPI_Win win, char* name, int* resultlen) {
  get_name(win == MPI_WIN_NULL ? "MPI_WIN_NULL" : checked<rma::Window>(win).name, name, resultlen);
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/window_attributes.inc"
