// Opening files, their sizes, views and pointers, and users' data representations.
#include <string>
#include <utility>

#include "libmpi/bindings/buffers.hpp"
#include "libmpi/bindings/hints.hpp"
#include "libmpi/bindings/type_results.hpp"
#include "libmpi/io/file.hpp"

namespace mpid::bindings {
namespace {

#ifdef MPID_OPEN_MPI_ABI
constexpr bool whole_etypes = false;  // Open MPI moves any number of bytes
#else
constexpr bool whole_etypes = true;
#endif

io::OpenMode open_mode(int bits) {
  constexpr int access_bits = MPI_MODE_RDONLY | MPI_MODE_RDWR | MPI_MODE_WRONLY;
  constexpr int known_bits = access_bits | MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_DELETE_ON_CLOSE |
                             MPI_MODE_UNIQUE_OPEN | MPI_MODE_SEQUENTIAL | MPI_MODE_APPEND;
  const int access = bits & access_bits;
  if (access != MPI_MODE_RDONLY && access != MPI_MODE_RDWR && access != MPI_MODE_WRONLY) {
    fail(ErrorCode::amode, "the mode needs exactly one of MPI_MODE_RDONLY, MPI_MODE_RDWR and MPI_MODE_WRONLY");
  }
  if ((bits & ~known_bits) != 0) fail(ErrorCode::amode, "the mode {:#x} has bits that mean nothing for a file", bits);
  return {.read = access != MPI_MODE_WRONLY,
          .write = access != MPI_MODE_RDONLY,
          .create = (bits & MPI_MODE_CREATE) != 0,
          .exclusive = (bits & MPI_MODE_EXCL) != 0,
          .delete_on_close = (bits & MPI_MODE_DELETE_ON_CLOSE) != 0,
          .sequential = (bits & MPI_MODE_SEQUENTIAL) != 0,
          .append = (bits & MPI_MODE_APPEND) != 0,
          .whole_etypes = whole_etypes,
          .given = bits};
}

io::Whence core_whence(int whence) {
  if (whence == MPI_SEEK_SET) return io::Whence::start;
  if (whence == MPI_SEEK_CUR) return io::Whence::current;
  if (whence == MPI_SEEK_END) return io::Whence::end;
  fail(ErrorCode::arg, "{} is not MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END", whence);
}

void mpi_file_open(MPI_Comm comm, const char* name, int mode, MPI_Info info, MPI_File* file) {
  required(file, "fh") = MPI_FILE_NULL;
  io::file_is_open().establish([&] {
    comm::Communicator& communicator = checked<comm::Communicator>(comm);
    *file = new_handle<MPI_File>(
        *make_ref<io::File>(communicator, &required(name, "filename"), open_mode(mode), checked_hints(info)));
  });
}

void mpi_file_close(MPI_File* handle) {
  const Ref<io::File> file = checked<io::File>(required(handle, "fh"));
  file->prepare_to_close();
  try {
    file->close();
  } catch (MpiError& error) {
    error.origin = file;
    free_handle(*file, handle);
    throw;
  }
  free_handle(*file, handle);
}

void mpi_file_delete(const char* name, MPI_Info info) {
  checked_hints(info);
  io::delete_file(io::path_of_file_name(&required(name, "filename")));
}

void mpi_file_set_size(MPI_File file, MPI_Offset size) { checked<io::File>(file).resize(size); }

void mpi_file_preallocate(MPI_File file, MPI_Offset size) { checked<io::File>(file).preallocate(size); }

void mpi_file_get_size(MPI_File file, MPI_Offset* size) { store(size, checked<io::File>(file).size(), "size"); }

void mpi_file_get_group(MPI_File handle, MPI_Group* group) {
  const io::File& file = checked<io::File>(handle);
  required(group, "group");
  *group = new_handle<MPI_Group>(file.group());
}

void mpi_file_get_amode(MPI_File file, int* mode) { store(mode, checked<io::File>(file).mode().given, "amode"); }

void mpi_file_set_info(MPI_File file, MPI_Info info) { checked<io::File>(file).set_hints(checked_hints(info)); }

void mpi_file_get_info(MPI_File file, MPI_Info* info) { give_info(checked<io::File>(file).hints(), info); }

void mpi_file_set_atomicity(MPI_File file, int flag) { checked<io::File>(file).set_atomic(flag != 0); }

void mpi_file_get_atomicity(MPI_File file, int* flag) { store(flag, checked<io::File>(file).atomic() ? 1 : 0, "flag"); }

void mpi_file_sync(MPI_File file) { checked<io::File>(file).sync(); }

void mpi_file_set_view(MPI_File handle, MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype,
                       const char* representation, MPI_Info info) {
  io::File& file = checked<io::File>(handle);
  const auto make = [&](Count start) {
    return io::View{start, checked_datatype(etype), checked_datatype(filetype),
                    io::find_representation(&required(representation, "datarep")), file.mode().write};
  };
  std::optional<Count> given;
  if (displacement != MPI_DISPLACEMENT_CURRENT) given = displacement;
  file.set_view(given, make, [&]() -> const attached::Info& { return checked_hints(info); });
}

void mpi_file_get_view(MPI_File file, MPI_Offset* displacement, MPI_Datatype* etype, MPI_Datatype* filetype,
                       char* representation) {
  const io::View& view = checked<io::File>(file).view();
  required(etype, "etype");
  required(filetype, "filetype");
  store(displacement, view.displacement(), "disp");
  const std::string& name = view.representation().name();
  std::memcpy(&required(representation, "datarep"), name.c_str(), name.size() + 1);
  *etype = handle_to_copy_of(view.etype());
  *filetype = handle_to_copy_of(view.filetype());
}

void mpi_file_get_type_extent(MPI_File file, MPI_Datatype type, auto* extent) {
  const io::Representation& representation = checked<io::File>(file).view().representation();
  store(extent, representation.in_file(checked<datatype::Datatype>(type))->extent(), "extent");
}

void mpi_file_seek(MPI_File handle, MPI_Offset offset, int whence) {
  checked<io::File>(handle).seek(offset, [&] { return core_whence(whence); });
}

void mpi_file_seek_shared(MPI_File handle, MPI_Offset offset, int whence) {
  checked<io::File>(handle).seek_shared(offset, [&] { return core_whence(whence); });
}

void mpi_file_get_position(MPI_File file, MPI_Offset* offset) {
  store(offset, checked<io::File>(file).position(), "offset");
}

void mpi_file_get_position_shared(MPI_File file, MPI_Offset* offset) {
  store(offset, checked<io::File>(file).shared_position(), "offset");
}

void mpi_file_get_byte_offset(MPI_File file, MPI_Offset offset, MPI_Offset* displacement) {
  store(displacement, checked<io::File>(file).byte_offset(offset), "disp");
}

// Calls one of a user's functions for a data representation.
void call_with(const datatype::Datatype& type, const char* purpose, FunctionRef<int(MPI_Datatype)> function) {
  const TemporaryTypeHandle lent{type};
  const Unlocked unlocked;
  if (const int code = function(lent.handle()); code != MPI_SUCCESS) {
    fail(ErrorCode::conversion, "the data representation's {} function returned {}", purpose, code);
  }
}

template <class Length>
io::UserConversions::Convert adapt(int (*function)(void*, MPI_Datatype, Length, void*, MPI_Offset, void*),
                                   void* state) {
  if (function == nullptr) return {};
  return [=](const io::UserData& data, Count position, Count elements, std::byte* in_file) {
    call_with(*data.type, "conversion", [&](MPI_Datatype type) {
      return function(data.base, type, static_cast<Length>(elements), in_file, position, state);
    });
  };
}

void mpi_register_datarep(const char* name, auto* read, auto* write, MPI_Datarep_extent_function* extent_of,
                          void* state) {
  const std::size_t length = std::strlen(&required(name, "datarep"));
  if (length == 0 || length >= MPI_MAX_DATAREP_STRING) {
    fail(ErrorCode::arg, "a data representation's name has 1 to {} characters", MPI_MAX_DATAREP_STRING - 1);
  }
  if (extent_of == nullptr) fail_for_null("dtype_file_extent_fn");
  const auto extent = [=](const datatype::Datatype& element) {
    MPI_Aint bytes = 0;
    call_with(element, "extent", [&](MPI_Datatype type) { return extent_of(type, &bytes, state); });
    return bytes;
  };
  io::register_representation(name, {.read = adapt(read, state), .write = adapt(write, state), .extent = extent});
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/files.inc"
