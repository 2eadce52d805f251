// MPI_Pack and MPI_Unpack, in the native representation and in external32.
#include <string_view>

#include "libmpi/bindings/buffers.hpp"
#include "libmpi/bindings/type_results.hpp"
#include "libmpi/comm/communicator.hpp"
#include "libmpi/datatype/external32.hpp"
#include "libmpi/datatype/host_items.hpp"
#include "libmpi/memory/gpu_layout.hpp"
#include "mpid/base/text.hpp"

namespace mpid::bindings {
namespace {

// Takes the next `bytes` of the user's packed buffer.
Buffer advance(const void* packed, Count size, auto* position, Count bytes) {
  const Count start = required(position, "position");
  if (size < 0) fail(ErrorCode::count, "the packed buffer has the negative size {}", size);
  if (start < 0 || start > size) fail(ErrorCode::arg, "position {} lies outside a buffer of {} bytes", start, size);
  if (bytes > size - start) {
    fail(ErrorCode::truncate, "the data takes {} bytes, but the packed buffer has only {} left", bytes, size - start);
  }
  if (packed == nullptr && bytes != 0) fail(ErrorCode::arg, "the packed buffer is a null pointer");
  store(position, start + bytes);
  return memory::located_bytes_at(datatype::Datatype::displaced(packed, start), bytes);
}

void mpi_pack(const void* in, MPI_Count count, MPI_Datatype type, void* out, MPI_Count size, auto* position,
              MPI_Comm comm) {
  checked<comm::Communicator>(comm);
  const Buffer data = checked_buffer(in, count, type);
  copy_stream(data, advance(out, size, position, static_cast<Count>(data.bytes)), data.bytes);
}

void mpi_unpack(const void* in, MPI_Count size, auto* position, void* out, MPI_Count count, MPI_Datatype type,
                MPI_Comm comm) {
  checked<comm::Communicator>(comm);
  const Buffer data = checked_buffer(out, count, type);
  copy_stream(advance(in, size, position, static_cast<Count>(data.bytes)), data, data.bytes);
}

void mpi_pack_size(MPI_Count count, MPI_Datatype type, MPI_Comm comm, auto* size) {
  checked<comm::Communicator>(comm);
  store_or_undefined(size, checked_bytes(count, checked<datatype::Datatype>(type)), "size");
}

Count external_bytes(const char* representation, Count count, const datatype::Datatype& type) {
  if (std::string_view{&required(representation, "datarep")} != "external32") {
    fail(ErrorCode::unsupported_datarep, "data can be packed as 'external32', not as {}", in_quotes(representation));
  }
  checked_bytes(count, type);
  return count * type.map().external32_size;
}

datatype::HostItems on_host(const Buffer& packed) {
  return {packed.base, static_cast<Count>(packed.bytes), datatype::predefined_type(datatype::TypeId::byte)};
}

void mpi_pack_external(const char* representation, const void* in, MPI_Count count, MPI_Datatype handle, void* out,
                       MPI_Count size, auto* position) {
  const datatype::Datatype& type = checked_datatype(handle);
  checked_buffer(in, count, type);
  const datatype::HostItems packed = on_host(advance(out, size, position, external_bytes(representation, count, type)));
  datatype::pack_external32(in, count, type, packed.base());
  packed.write_back();
}

void mpi_unpack_external(const char* representation, const void* in, MPI_Count size, auto* position, void* out,
                         MPI_Count count, MPI_Datatype handle) {
  const datatype::Datatype& type = checked_datatype(handle);
  checked_buffer(out, count, type);
  const Buffer packed = advance(in, size, position, external_bytes(representation, count, type));
  datatype::unpack_external32({on_host(packed).base(), packed.bytes}, out, count, type);
}

void mpi_pack_external_size(const char* representation, MPI_Count count, MPI_Datatype type, auto* size) {
  store(size, external_bytes(representation, count, checked<datatype::Datatype>(type)), "size");
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/pack.inc"
