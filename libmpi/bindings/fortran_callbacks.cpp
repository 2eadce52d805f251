// The functions that take a Fortran procedure. It gets every argument by reference, and handles as integers.
#include <memory>

#include "libmpi/abi/fortran_support.hpp"
#include "libmpi/attached/error_handler.hpp"
#include "libmpi/bindings/callbacks.hpp"
#include "libmpi/coll/run.hpp"

namespace mpid::bindings {
namespace {

template <class... Arguments>
void call(MPIX_Procedure* procedure, Arguments*... arguments) {
  reinterpret_cast<void (*)(Arguments*...)>(procedure)(arguments...);
}

template <class... Arguments>
int call_for_code(MPIX_Procedure* procedure, Arguments*... arguments) {
  int code = MPI_SUCCESS;
  call(procedure, arguments..., &code);
  return code;
}

template <class Length>
void create_op(MPIX_Procedure* procedure, int commute, MPI_Op* op) {
  const auto apply = [procedure](void* in, void* inout, Length length, MPI_Datatype type) {
    MPI_Fint handle = PMPI_Type_c2f(type);
    call(procedure, in, inout, &length, &handle);
  };
  *op = new_handle<MPI_Op>(*make_ref<op::Op>(reduction_by<Length>(apply), commute != 0));
}

void mpix_fortran_op_create(MPIX_Procedure* procedure, int commute, MPI_Op* op) {
  create_op<int>(procedure, commute, op);
}

void mpix_fortran_op_create_c(MPIX_Procedure* procedure, int commute, MPI_Op* op) {
  create_op<MPI_Count>(procedure, commute, op);
}

// The procedures are our Fortran library's, which has copied an array section with gaps.
void mpix_fortran_request_stage(MPI_Request request, MPIX_Procedure* copy_in, MPIX_Procedure* copy_out,
                                MPIX_Procedure* release, void* copy) {
  struct Section final : coll::Staging {
    Section(MPIX_Procedure* in, MPIX_Procedure* out, MPIX_Procedure* release, void* copy)
        : in(in), out(out), release(release), copy(copy) {}
    ~Section() override { call(release, copy); }
    void before_start() override { call(in, copy); }
    void after_end() override { call(out, copy); }

    MPIX_Procedure* in;
    MPIX_Procedure* out;
    MPIX_Procedure* release;
    void* copy;
  };
  coll::add_staging(checked<p2p::Request>(request), std::make_unique<Section>(copy_in, copy_out, release, copy));
}

void create_handler(ObjectKind kind, MPIX_Procedure* procedure, MPI_Errhandler* errhandler) {
  const auto callback = [kind, procedure](Object& target, ErrorCode code) {
    MPI_Fint handle = encoding::fortran_handle(kind, target.handle() != 0 ? target.handle() : null_index(kind));
    int error = abi_error(code);
    const Unlocked unlocked;
    call(procedure, &handle, &error);
  };
  *errhandler = new_handle<MPI_Errhandler>(*make_ref<attached::ErrorHandler>(kind, callback));
}

void mpix_fortran_comm_create_errhandler(MPIX_Procedure* procedure, MPI_Errhandler* errhandler) {
  create_handler(ObjectKind::communicator, procedure, errhandler);
}

void mpix_fortran_file_create_errhandler(MPIX_Procedure* procedure, MPI_Errhandler* errhandler) {
  create_handler(ObjectKind::file, procedure, errhandler);
}

void mpix_fortran_session_create_errhandler(MPIX_Procedure* procedure, MPI_Errhandler* errhandler) {
  create_handler(ObjectKind::session, procedure, errhandler);
}

void mpix_fortran_win_create_errhandler(MPIX_Procedure* procedure, MPI_Errhandler* errhandler) {
  create_handler(ObjectKind::window, procedure, errhandler);
}

// The callbacks get the user's own variable, as they do in Open MPI and MPICH, and programs count on that.
struct RequestProcedures {
  MPIX_Procedure* query;
  MPIX_Procedure* free;
  MPIX_Procedure* cancel;
  MPI_Aint* extra_state;
};

int query_request(void* state, MPI_Status* status) {
  const auto& procedures = *static_cast<RequestProcedures*>(state);
  return call_for_code(procedures.query, procedures.extra_state, status);
}

int free_request(void* state) {
  const std::unique_ptr<RequestProcedures> procedures{static_cast<RequestProcedures*>(state)};
  return call_for_code(procedures->free, procedures->extra_state);
}

int cancel_request(void* state, int complete) {
  const auto& procedures = *static_cast<RequestProcedures*>(state);
  return call_for_code(procedures.cancel, procedures.extra_state, &complete);
}

int mpix_fortran_grequest_start(MPIX_Procedure* query, MPIX_Procedure* free, MPIX_Procedure* cancel,
                                MPI_Aint* extra_state, MPI_Request* request) {
  auto* procedures = new RequestProcedures{query, free, cancel, extra_state};
  const Unlocked unlocked;
  const int code = PMPI_Grequest_start(query_request, free_request, cancel_request, procedures, request);
  if (code != MPI_SUCCESS) delete procedures;
  return code;
}

// It lives as long as the representation, which is for ever.
struct RepresentationProcedures {
  MPIX_Procedure* read;
  MPIX_Procedure* write;
  MPIX_Procedure* extent;
  MPI_Aint extra_state;
};

template <MPIX_Procedure* RepresentationProcedures::* direction, class Length>
int convert(void* in_memory, MPI_Datatype type, Length count, void* in_file, MPI_Offset position, void* state) {
  auto& procedures = *static_cast<RepresentationProcedures*>(state);
  MPI_Fint handle = PMPI_Type_c2f(type);
  return call_for_code(procedures.*direction, in_memory, &handle, &count, in_file, &position, &procedures.extra_state);
}

int extent_in_file(MPI_Datatype type, MPI_Aint* extent, void* state) {
  auto& procedures = *static_cast<RepresentationProcedures*>(state);
  MPI_Fint handle = PMPI_Type_c2f(type);
  return call_for_code(procedures.extent, &handle, extent, &procedures.extra_state);
}

template <class Length>
int register_procedures(auto register_for_c, const char* name, const RepresentationProcedures& given) {
  auto* procedures = new RepresentationProcedures{given};
  const Unlocked unlocked;
  const int code = register_for_c(
      name, given.read != nullptr ? convert<&RepresentationProcedures::read, Length> : nullptr,
      given.write != nullptr ? convert<&RepresentationProcedures::write, Length> : nullptr, extent_in_file, procedures);
  if (code != MPI_SUCCESS) delete procedures;
  return code;
}

int mpix_fortran_register_datarep(const char* name, MPIX_Procedure* read, MPIX_Procedure* write, MPIX_Procedure* extent,
                                  MPI_Aint extra_state) {
  return register_procedures<int>(PMPI_Register_datarep, name, {read, write, extent, extra_state});
}

int mpix_fortran_register_datarep_c(const char* name, MPIX_Procedure* read, MPIX_Procedure* write,
                                    MPIX_Procedure* extent, MPI_Aint extra_state) {
  return register_procedures<MPI_Count>(PMPI_Register_datarep_c, name, {read, write, extent, extra_state});
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/fortran_callbacks.inc"
