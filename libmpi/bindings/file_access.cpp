// Reading and writing files: at an offset or a file pointer, independent or collective, blocking or not.
#include "libmpi/bindings/buffers.hpp"
#include "libmpi/io/file.hpp"

namespace mpid::bindings {
namespace {

constexpr io::Direction reading = io::Direction::read;
constexpr io::Direction writing = io::Direction::write;

constexpr io::Start individual_pointer{io::Start::Kind::individual_pointer};
constexpr io::Start shared_pointer{io::Start::Kind::shared_pointer};
constexpr io::Start in_rank_order{io::Start::Kind::in_rank_order};
constexpr io::Start at(Count offset) { return {.offset = offset}; }

// The arguments that all these calls have.
struct Call {
  io::Direction direction;
  MPI_File file;
  io::Start start;
  const void* address;
  Count count;
  MPI_Datatype type;

  io::File& checked_file() const {
    if (file == MPI_FILE_NULL) io::file_is_open().warn_if_failed();
    return checked<io::File>(file);
  }

  io::UserData data() const {
    checked_buffer(address, count, type);
    return {const_cast<void*>(address), count, checked<datatype::Datatype>(type)};
  }
};

void report(const p2p::Request& request, MPI_Status* status) {
  request.wait();
  write_status(status, request.status);
  request.throw_if_failed();
}

void give_request(io::File& file, p2p::Request& request, MPI_Request* handle) {
  request.owner = file;
  *handle = new_running_request(request);
}

void alone(const Call& call, MPI_Status* status) {
  io::File& file = call.checked_file();
  write_status(status, {});  // what a failed call reports: nothing is known to have moved
  write_status(status, file.transfer(call.direction, call.start, call.data()));
}

void start_alone(const Call& call, MPI_Request* request) {
  io::File& file = call.checked_file();
  required(request, "request") = MPI_REQUEST_NULL;
  give_request(file, *file.start_transfer(call.direction, call.start, call.data()), request);
}

void together(const Call& call, MPI_Status* status) {
  io::File& file = call.checked_file();
  write_status(status, {});
  report(*file.start_collective(call.direction, call.start, [&] { return call.data(); }), status);
}

void start_collective(const Call& call, MPI_Request* request) {
  io::File& file = call.checked_file();
  required(request, "request") = MPI_REQUEST_NULL;
  give_request(file, *file.start_collective(call.direction, call.start, [&] { return call.data(); }), request);
}

void begin_split(const Call& call) {
  call.checked_file().begin_split(call.direction, call.start, [&] { return call.data(); });
}

void end_split(io::Direction direction, MPI_File file, io::Start::Kind kind, MPI_Status* status) {
  report(*checked<io::File>(file).end_split(direction, kind), status);
}

// At a given offset

void mpi_file_read_at(MPI_File file, Count offset, void* buf, Count count, MPI_Datatype type, MPI_Status* status) {
  alone({reading, file, at(offset), buf, count, type}, status);
}

void mpi_file_write_at(MPI_File file, Count offset, const void* buf, Count count, MPI_Datatype type,
                       MPI_Status* status) {
  alone({writing, file, at(offset), buf, count, type}, status);
}

void mpi_file_iread_at(MPI_File file, Count offset, void* buf, Count count, MPI_Datatype type, MPI_Request* request) {
  start_alone({reading, file, at(offset), buf, count, type}, request);
}

void mpi_file_iwrite_at(MPI_File file, Count offset, const void* buf, Count count, MPI_Datatype type,
                        MPI_Request* request) {
  start_alone({writing, file, at(offset), buf, count, type}, request);
}

void mpi_file_read_at_all(MPI_File file, Count offset, void* buf, Count count, MPI_Datatype type, MPI_Status* status) {
  together({reading, file, at(offset), buf, count, type}, status);
}

void mpi_file_write_at_all(MPI_File file, Count offset, const void* buf, Count count, MPI_Datatype type,
                           MPI_Status* status) {
  together({writing, file, at(offset), buf, count, type}, status);
}

void mpi_file_iread_at_all(MPI_File file, Count offset, void* buf, Count count, MPI_Datatype type,
                           MPI_Request* request) {
  start_collective({reading, file, at(offset), buf, count, type}, request);
}

void mpi_file_iwrite_at_all(MPI_File file, Count offset, const void* buf, Count count, MPI_Datatype type,
                            MPI_Request* request) {
  start_collective({writing, file, at(offset), buf, count, type}, request);
}

void mpi_file_read_at_all_begin(MPI_File file, Count offset, void* buf, Count count, MPI_Datatype type) {
  begin_split({reading, file, at(offset), buf, count, type});
}

void mpi_file_write_at_all_begin(MPI_File file, Count offset, const void* buf, Count count, MPI_Datatype type) {
  begin_split({writing, file, at(offset), buf, count, type});
}

void mpi_file_read_at_all_end(MPI_File file, void* /*buf*/, MPI_Status* status) {
  end_split(reading, file, io::Start::Kind::given, status);
}

void mpi_file_write_at_all_end(MPI_File file, const void* /*buf*/, MPI_Status* status) {
  end_split(writing, file, io::Start::Kind::given, status);
}

// At the individual file pointer

void mpi_file_read(MPI_File file, void* buf, Count count, MPI_Datatype type, MPI_Status* status) {
  alone({reading, file, individual_pointer, buf, count, type}, status);
}

void mpi_file_write(MPI_File file, const void* buf, Count count, MPI_Datatype type, MPI_Status* status) {
  alone({writing, file, individual_pointer, buf, count, type}, status);
}

void mpi_file_iread(MPI_File file, void* buf, Count count, MPI_Datatype type, MPI_Request* request) {
  start_alone({reading, file, individual_pointer, buf, count, type}, request);
}

void mpi_file_iwrite(MPI_File file, const void* buf, Count count, MPI_Datatype type, MPI_Request* request) {
  start_alone({writing, file, individual_pointer, buf, count, type}, request);
}

void mpi_file_read_all(MPI_File file, void* buf, Count count, MPI_Datatype type, MPI_Status* status) {
  together({reading, file, individual_pointer, buf, count, type}, status);
}

void mpi_file_write_all(MPI_File file, const void* buf, Count count, MPI_Datatype type, MPI_Status* status) {
  together({writing, file, individual_pointer, buf, count, type}, status);
}

void mpi_file_iread_all(MPI_File file, void* buf, Count count, MPI_Datatype type, MPI_Request* request) {
  start_collective({reading, file, individual_pointer, buf, count, type}, request);
}

void mpi_file_iwrite_all(MPI_File file, const void* buf, Count count, MPI_Datatype type, MPI_Request* request) {
  start_collective({writing, file, individual_pointer, buf, count, type}, request);
}

void mpi_file_read_all_begin(MPI_File file, void* buf, Count count, MPI_Datatype type) {
  begin_split({reading, file, individual_pointer, buf, count, type});
}

void mpi_file_write_all_begin(MPI_File file, const void* buf, Count count, MPI_Datatype type) {
  begin_split({writing, file, individual_pointer, buf, count, type});
}

void mpi_file_read_all_end(MPI_File file, void* /*buf*/, MPI_Status* status) {
  end_split(reading, file, io::Start::Kind::individual_pointer, status);
}

void mpi_file_write_all_end(MPI_File file, const void* /*buf*/, MPI_Status* status) {
  end_split(writing, file, io::Start::Kind::individual_pointer, status);
}

// At the shared pointer

void mpi_file_read_shared(MPI_File file, void* buf, Count count, MPI_Datatype type, MPI_Status* status) {
  alone({reading, file, shared_pointer, buf, count, type}, status);
}

void mpi_file_write_shared(MPI_File file, const void* buf, Count count, MPI_Datatype type, MPI_Status* status) {
  alone({writing, file, shared_pointer, buf, count, type}, status);
}

void mpi_file_iread_shared(MPI_File file, void* buf, Count count, MPI_Datatype type, MPI_Request* request) {
  start_alone({reading, file, shared_pointer, buf, count, type}, request);
}

void mpi_file_iwrite_shared(MPI_File file, const void* buf, Count count, MPI_Datatype type, MPI_Request* request) {
  start_alone({writing, file, shared_pointer, buf, count, type}, request);
}

void mpi_file_read_ordered(MPI_File file, void* buf, Count count, MPI_Datatype type, MPI_Status* status) {
  together({reading, file, in_rank_order, buf, count, type}, status);
}

void mpi_file_write_ordered(MPI_File file, const void* buf, Count count, MPI_Datatype type, MPI_Status* status) {
  together({writing, file, in_rank_order, buf, count, type}, status);
}

void mpi_file_read_ordered_begin(MPI_File file, void* buf, Count count, MPI_Datatype type) {
  begin_split({reading, file, in_rank_order, buf, count, type});
}

void mpi_file_write_ordered_begin(MPI_File file, const void* buf, Count count, MPI_Datatype type) {
  begin_split({writing, file, in_rank_order, buf, count, type});
}

void mpi_file_read_ordered_end(MPI_File file, void* /*buf*/, MPI_Status* status) {
  end_split(reading, file, io::Start::Kind::in_rank_order, status);
}

void mpi_file_write_ordered_end(MPI_File file, const void* /*buf*/, MPI_Status* status) {
  end_split(writing, file, io::Start::Kind::in_rank_order, status);
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/file_access.inc"
