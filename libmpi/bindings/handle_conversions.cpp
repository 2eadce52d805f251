// Handles as integers: MPI_Comm_toint and its relatives, and the older *_c2f and *_f2c, which give the same numbers.
#include "libmpi/abi/abi.hpp"

namespace mpid::bindings {
namespace {

template <class Handle>
int to_integer(ObjectKind kind, Handle handle) {
  return encoding::fortran_handle(kind, static_cast<HandleIndex>(encoding::index_of(kind, handle)));
}

template <class Handle>
Handle from_integer(ObjectKind kind, int handle) {
  return encoding::handle_at<Handle>(kind, encoding::index_of_fortran(kind, handle));
}

int mpi_comm_toint(MPI_Comm comm) noexcept { return to_integer(ObjectKind::communicator, comm); }
MPI_Comm mpi_comm_fromint(int comm) { return from_integer<MPI_Comm>(ObjectKind::communicator, comm); }
MPI_Fint mpi_comm_c2f(MPI_Comm comm) { return mpi_comm_toint(comm); }
MPI_Comm mpi_comm_f2c(MPI_Fint comm) { return mpi_comm_fromint(comm); }

int mpi_errhandler_toint(MPI_Errhandler errhandler) noexcept {
  return to_integer(ObjectKind::error_handler, errhandler);
}
MPI_Errhandler mpi_errhandler_fromint(int errhandler) {
  return from_integer<MPI_Errhandler>(ObjectKind::error_handler, errhandler);
}
MPI_Fint mpi_errhandler_c2f(MPI_Errhandler errhandler) { return mpi_errhandler_toint(errhandler); }
MPI_Errhandler mpi_errhandler_f2c(MPI_Fint errhandler) { return mpi_errhandler_fromint(errhandler); }

int mpi_file_toint(MPI_File file) noexcept { return to_integer(ObjectKind::file, file); }
MPI_File mpi_file_fromint(int file) { return from_integer<MPI_File>(ObjectKind::file, file); }
MPI_Fint mpi_file_c2f(MPI_File file) { return mpi_file_toint(file); }
MPI_File mpi_file_f2c(MPI_Fint file) { return mpi_file_fromint(file); }

int mpi_group_toint(MPI_Group group) noexcept { return to_integer(ObjectKind::group, group); }
MPI_Group mpi_group_fromint(int group) { return from_integer<MPI_Group>(ObjectKind::group, group); }
MPI_Fint mpi_group_c2f(MPI_Group group) { return mpi_group_toint(group); }
MPI_Group mpi_group_f2c(MPI_Fint group) { return mpi_group_fromint(group); }

int mpi_info_toint(MPI_Info info) noexcept { return to_integer(ObjectKind::info, info); }
MPI_Info mpi_info_fromint(int info) { return from_integer<MPI_Info>(ObjectKind::info, info); }
MPI_Fint mpi_info_c2f(MPI_Info info) { return mpi_info_toint(info); }
MPI_Info mpi_info_f2c(MPI_Fint info) { return mpi_info_fromint(info); }

int mpi_message_toint(MPI_Message message) noexcept { return to_integer(ObjectKind::message, message); }
MPI_Message mpi_message_fromint(int message) { return from_integer<MPI_Message>(ObjectKind::message, message); }
MPI_Fint mpi_message_c2f(MPI_Message message) { return mpi_message_toint(message); }
MPI_Message mpi_message_f2c(MPI_Fint message) { return mpi_message_fromint(message); }

int mpi_op_toint(MPI_Op op) noexcept { return to_integer(ObjectKind::op, op); }
MPI_Op mpi_op_fromint(int op) { return from_integer<MPI_Op>(ObjectKind::op, op); }
MPI_Fint mpi_op_c2f(MPI_Op op) { return mpi_op_toint(op); }
MPI_Op mpi_op_f2c(MPI_Fint op) { return mpi_op_fromint(op); }

int mpi_request_toint(MPI_Request request) noexcept { return to_integer(ObjectKind::request, request); }
MPI_Request mpi_request_fromint(int request) { return from_integer<MPI_Request>(ObjectKind::request, request); }
MPI_Fint mpi_request_c2f(MPI_Request request) { return mpi_request_toint(request); }
MPI_Request mpi_request_f2c(MPI_Fint request) { return mpi_request_fromint(request); }

int mpi_session_toint(MPI_Session session) noexcept { return to_integer(ObjectKind::session, session); }
MPI_Session mpi_session_fromint(int session) { return from_integer<MPI_Session>(ObjectKind::session, session); }
MPI_Fint mpi_session_c2f(MPI_Session session) { return mpi_session_toint(session); }
MPI_Session mpi_session_f2c(MPI_Fint session) { return mpi_session_fromint(session); }

int mpi_type_toint(MPI_Datatype type) noexcept { return to_integer(ObjectKind::datatype, type); }
MPI_Datatype mpi_type_fromint(int type) { return from_integer<MPI_Datatype>(ObjectKind::datatype, type); }
MPI_Fint mpi_type_c2f(MPI_Datatype type) { return mpi_type_toint(type); }
MPI_Datatype mpi_type_f2c(MPI_Fint type) { return mpi_type_fromint(type); }

int mpi_win_toint(MPI_Win win) noexcept { return to_integer(ObjectKind::window, win); }
MPI_Win mpi_win_fromint(int win) { return from_integer<MPI_Win>(ObjectKind::window, win); }
MPI_Fint mpi_win_c2f(MPI_Win win) { return mpi_win_toint(win); }
MPI_Win mpi_win_f2c(MPI_Fint win) { return mpi_win_fromint(win); }

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/handle_conversions.inc"
