// Users' reduction operations, and local reductions.
#include "libmpi/bindings/buffers.hpp"
#include "libmpi/bindings/callbacks.hpp"

namespace mpid::bindings {
namespace {

template <class Length>
void mpi_op_create(void (*function)(void*, void*, Length*, MPI_Datatype*), int commute, MPI_Op* op) {
  required(op, "op");
  if (function == nullptr) fail_for_null("user_fn");
  given_last.function = reinterpret_cast<void*>(function);
  const auto call = [function](void* in, void* inout, Length length, MPI_Datatype type) {
    function(in, inout, &length, &type);
  };
  *op = new_handle<MPI_Op>(*make_ref<op::Op>(reduction_by<Length>(call), commute != 0));
}

void mpi_op_free(MPI_Op* handle) {
  op::Op& op = checked<op::Op>(required(handle, "op"));
  if (!op.is_user_defined()) fail(ErrorCode::op, "a predefined operation cannot be freed");
  free_handle(op, handle);
}

void mpi_op_commutative(MPI_Op op, int* commute) {
  store(commute, checked<op::Op>(op).commutative() ? 1 : 0, "commute");
}

void mpi_reduce_local(const void* in, void* inout, MPI_Count count, MPI_Datatype type_handle, MPI_Op op_handle) {
  const Ref<op::Op> op = checked<op::Op>(op_handle);
  const datatype::Datatype& type = checked_datatype(type_handle);
  op->check_reduces(type);
  checked_buffer(in, count, type);
  if (checked_buffer(inout, count, type).bytes != 0 && in == inout) {
    fail(ErrorCode::buffer, "inbuf and inoutbuf are the same buffer");
  }
  op->apply(in, inout, count, type);
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/ops.inc"
