// The start and end of MPI, and what a process may ask about its surroundings.
#include <dlfcn.h>
#include <sys/utsname.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <string>

#include "libmpi/abi/abi.hpp"
#include "libmpi/attached/info.hpp"
#include "libmpi/bindings/arguments.hpp"
#include "libmpi/bindings/thread_levels.hpp"
#include "libmpi/p2p/job.hpp"
#include "libmpi/p2p/processes.hpp"
#include "libmpi/support/clock.hpp"
#include "mpid/base/build_info.hpp"
#include "mpid/base/text.hpp"

namespace mpid::bindings {
namespace {

void mpi_init(int* /*argc*/, char*** /*argv*/) { process::initialize_world(process::ThreadLevel::single); }

void mpi_init_thread(int* /*argc*/, char*** /*argv*/, int level, int* provided) {
  store(provided, abi_thread_level(core_thread_level(level)), "provided");
  process::initialize_world(core_thread_level(level));
}

void mpi_finalize() { process::finalize_world(); }

// A job ends as a whole, unless it outlives its ranks and this one names only itself. This takes no lock and no memory,
// since signal handlers call it.
void mpi_abort(MPI_Comm comm, int code) {
  comm == MPI_COMM_SELF ? p2p::abort_process(code, {}) : p2p::abort_job(code, {});
}

// Any thread may call these at any time, whatever the thread level, so they do not touch the engine.
void mpi_initialized(int* flag) { store(flag, process::world_initialized(), "flag"); }
void mpi_finalized(int* flag) { store(flag, process::world_finalized(), "flag"); }
void mpi_query_thread(int* provided) { store(provided, abi_thread_level(process::world_thread_level()), "provided"); }
void mpi_is_thread_main(int* flag) { store(flag, process::is_main_thread(), "flag"); }

void mpi_get_version(int* version, int* subversion) {
  store(version, MPI_VERSION, "version");
  store(subversion, MPI_SUBVERSION, "subversion");
}

// A language that loads MPI by a name without a version, as Julia's MPI.jl does, can tell the ABI only from these
// words.
std::string_view abi_in_words() {
  Dl_info library{};
  const bool is_loaded_by_name = ::dladdr(reinterpret_cast<const void*>(&abi_in_words), &library) != 0 &&
                                 std::string_view{library.dli_fname}.ends_with(".so");
  if (!is_loaded_by_name || MPI_ABI_VERSION > 0) return {};
  return std::is_pointer_v<MPI_Comm> ? "Open MPI v4.1.4 ABI, by " : "MPICH Version:\t4.0.2\nABI, by ";
}

void mpi_get_library_version(char* version, int* length) {
  const std::string text = fmt::format("{}mpid {}", abi_in_words(), build_info::version);
  store(length, store_text(version, MPI_MAX_LIBRARY_VERSION_STRING, text, "version"), "resultlen");
}

void mpi_get_processor_name(char* name, int* length) {
  utsname host{};
  if (!p2p::engine_started()) ::uname(&host);
  const std::string node = p2p::engine_started() ? p2p::welcome().node_name : host.nodename;
  store(length, store_text(name, MPI_MAX_PROCESSOR_NAME, node, "name"), "resultlen");
}

double mpi_wtime() { return static_cast<double>(monotonic_ns()) / second_ns; }

double mpi_wtick() {
  timespec resolution{};
  ::clock_getres(CLOCK_MONOTONIC, &resolution);
  return static_cast<double>(resolution.tv_sec) + static_cast<double>(resolution.tv_nsec) / second_ns;
}

std::size_t alignment_hint(MPI_Info info) {
  const std::string* text =
      info == MPI_INFO_NULL ? nullptr : checked<attached::Info>(info).find("mpi_minimum_memory_alignment");
  const std::size_t alignment = text == nullptr ? 1 : std::strtoull(text->c_str(), nullptr, 10);
  if (text != nullptr && !std::has_single_bit(alignment)) {
    fail(ErrorCode::info_value, "mpi_minimum_memory_alignment is {}, which is not a power of two", in_quotes(*text));
  }
  return alignment;
}

void mpi_alloc_mem(MPI_Aint size, MPI_Info info, void* baseptr) {
  constexpr std::size_t least_alignment = 64;
  void*& base = required(static_cast<void**>(baseptr), "baseptr");
  if (size < 0) fail(ErrorCode::arg, "the size {} is negative", size);
  if (::posix_memalign(&base, std::max(alignment_hint(info), least_alignment), std::max<MPI_Aint>(size, 1)) != 0) {
    fail(ErrorCode::no_mem, "{} bytes cannot be allocated", size);
  }
}

void mpi_free_mem(void* base) { std::free(base); }

// The standard has the library do nothing here: the call is for profilers, which replace it.
void mpi_pcontrol(int /*level*/) noexcept {}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/environment.inc"
