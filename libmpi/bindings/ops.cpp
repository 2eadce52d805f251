// Users' reduction operations, and local reductions.
#include <algorithm>
#include <limits>

#include "libmpi/bindings/buffers.hpp"
#include "libmpi/bindings/type_results.hpp"
#include "libmpi/op/op.hpp"

namespace mpid::bindings {
namespace {

// A user's function with an `int` length is called several times if the count does not fit.
template <class Length>
op::Op::UserFunction adapt(void (*function)(void*, void*, Length*, MPI_Datatype*)) {
  if (function == nullptr) fail_for_null("user_fn");
  return [function](const void* in, void* inout, Count count, const datatype::Datatype& type) {
    constexpr Count most = std::numeric_limits<Length>::max();
    const TemporaryTypeHandle lent{type};
    const Unlocked unlocked;
    for (Count done = 0; done < count; done += std::min(count - done, most)) {
      auto length = static_cast<Length>(std::min(count - done, most));
      MPI_Datatype handle = lent.handle();
      const Count offset = done * type.extent();
      function(datatype::Datatype::displaced(in, offset), datatype::Datatype::displaced(inout, offset), &length,
               &handle);
    }
  };
}

void mpi_op_create(auto* function, int commute, MPI_Op* op) {
  required(op, "op");
  *op = new_handle<MPI_Op>(*make_ref<op::Op>(adapt(function), commute != 0));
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
