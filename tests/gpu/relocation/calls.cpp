// MPI's calls that take a buffer or end an operation, with the buffers moved (mirrors.hpp). Preload this library.
#include <numeric>

#include "tests/gpu/relocation/mirrors.hpp"

namespace {

using relocation::Call;

bool is_inter(MPI_Comm comm) {
  int flag = 0;
  if (comm != MPI_COMM_NULL) PMPI_Comm_test_inter(comm, &flag);
  return flag != 0;
}

int ask(int (*question)(MPI_Comm, int*), MPI_Comm comm) {
  int answer = 0;
  if (comm != MPI_COMM_NULL) question(comm, &answer);
  return answer;
}

int peers(MPI_Comm comm) { return ask(is_inter(comm) ? PMPI_Comm_remote_size : PMPI_Comm_size, comm); }
// These are factors, 0 where MPI ignores an argument.
int as_root(int root, MPI_Comm comm) { return root == (is_inter(comm) ? MPI_ROOT : ask(PMPI_Comm_rank, comm)) ? 1 : 0; }
int as_leaf(int root) { return root >= 0 ? 1 : 0; }

int neighbours(MPI_Comm comm, bool are_sources) {
  int counts[3]{};
  const int kind = ask(PMPI_Topo_test, comm);
  if (kind == MPI_CART) return 2 * ask(PMPI_Cartdim_get, comm);
  if (kind == MPI_GRAPH) PMPI_Graph_neighbors_count(comm, ask(PMPI_Comm_rank, comm), &counts[0]);
  if (kind == MPI_DIST_GRAPH) PMPI_Dist_graph_neighbors_count(comm, &counts[0], &counts[1], &counts[2]);
  return counts[kind == MPI_DIST_GRAPH && !are_sources ? 1 : 0];
}

MPI_Count sum_of(const int* counts, MPI_Comm comm) {
  return counts != nullptr ? std::accumulate(counts, counts + ask(PMPI_Comm_size, comm), MPI_Count{0}) : 0;
}

MPI_Count own_of(const int* counts, MPI_Comm comm) { return counts != nullptr ? counts[ask(PMPI_Comm_rank, comm)] : 0; }

std::vector<MPI_Request> copy_of(const MPI_Request* requests, int count) {
  return requests != nullptr && count > 0 ? std::vector(requests, requests + count) : std::vector<MPI_Request>{};
}

}  // namespace

// clang-format off
#define LIST(...) __VA_ARGS__
#define BLOCKING(name, parameters, arguments) \
  int MPI_##name parameters { Call c; return c.ends(PMPI_##name arguments); }
#define REQUEST(name, parameters, arguments, is_persistent) \
  int MPI_##name(LIST parameters, MPI_Request* r) { Call c; return c.ends_with(PMPI_##name(LIST arguments, r), r, is_persistent); }
#define IMMEDIATE(name, parameters, arguments) REQUEST(name, parameters, arguments, false)
#define PERSISTENT(name, parameters, arguments) REQUEST(name, parameters, arguments, true)
#define WITH_STATUS(name, immediate, parameters, arguments) \
  BLOCKING(name, (LIST parameters, MPI_Status* status), (LIST arguments, status)) IMMEDIATE(immediate, parameters, arguments)

#define SENT const void* s, int sn, MPI_Datatype st
#define RECEIVED void* d, int dn, MPI_Datatype dt
#define S(times) c.at(s, MPI_Count{sn} * (times), st), sn, st
#define D(times) c.at(d, MPI_Count{dn} * (times), dt), dn, dt

#define SEND(name, immediate) \
  BLOCKING(name, (SENT, int to, int tag, MPI_Comm comm), (S(1), to, tag, comm)) \
  IMMEDIATE(immediate, (SENT, int to, int tag, MPI_Comm comm), (S(1), to, tag, comm)) \
  PERSISTENT(name##_init, (SENT, int to, int tag, MPI_Comm comm), (S(1), to, tag, comm))
SEND(Send, Isend) SEND(Ssend, Issend) SEND(Rsend, Irsend) SEND(Bsend, Ibsend)
WITH_STATUS(Recv, Irecv, (RECEIVED, int from, int tag, MPI_Comm comm), (D(1), from, tag, comm))
PERSISTENT(Recv_init, (RECEIVED, int from, int tag, MPI_Comm comm), (D(1), from, tag, comm))
WITH_STATUS(Mrecv, Imrecv, (RECEIVED, MPI_Message* message), (D(1), message))
WITH_STATUS(Sendrecv, Isendrecv, (SENT, int to, int out, RECEIVED, int from, int in, MPI_Comm comm), (S(1), to, out, D(1), from, in, comm))
WITH_STATUS(Sendrecv_replace, Isendrecv_replace, (RECEIVED, int to, int out, int from, int in, MPI_Comm comm), (D(1), to, out, from, in, comm))
#define PARTITIONED(name, Pointer) \
  PERSISTENT(name, (Pointer b, int parts, int n, MPI_Datatype t, int peer, int tag, MPI_Comm comm, MPI_Info info), \
             (c.at(b, MPI_Count{n} * parts, t), parts, n, t, peer, tag, comm, info))
PARTITIONED(Psend_init, const void*) PARTITIONED(Precv_init, void*)

BLOCKING(Pack, (SENT, void* d, int room, int* position, MPI_Comm comm), (S(1), c.at(d, room, MPI_BYTE), room, position, comm))
BLOCKING(Unpack, (const void* s, int room, int* position, RECEIVED, MPI_Comm comm), (c.at(s, room, MPI_BYTE), room, position, D(1), comm))
BLOCKING(Pack_external, (const char* form, SENT, void* d, MPI_Aint room, MPI_Aint* position), (form, S(1), c.at(d, room, MPI_BYTE), room, position))
BLOCKING(Unpack_external, (const char* form, const void* s, MPI_Aint room, MPI_Aint* position, RECEIVED), (form, c.at(s, room, MPI_BYTE), room, position, D(1)))

#define COLLECTIVE(name, immediate, parameters, arguments) \
  BLOCKING(name, (LIST parameters, MPI_Comm comm), (LIST arguments, comm)) \
  IMMEDIATE(immediate, (LIST parameters, MPI_Comm comm), (LIST arguments, comm)) \
  PERSISTENT(name##_init, (LIST parameters, MPI_Comm comm, MPI_Info info), (LIST arguments, comm, info))
#define SENT_V const void* s, const int* sn, const int* so, MPI_Datatype st
#define RECEIVED_V void* d, const int* dn, const int* dof, MPI_Datatype dt
#define MIXED(Offset) const void* s, const int* sn, const Offset* so, const MPI_Datatype* st, void* d, const int* dn, const Offset* dof, const MPI_Datatype* dt
#define SV(blocks) c.at(s, blocks, sn, so, st), sn, so, st
#define DV(blocks) c.at(d, blocks, dn, dof, dt), dn, dof, dt
#define ALL peers(comm)
#define ALL_AT_ROOT (as_root(root, comm) * peers(comm))
#define SOURCES neighbours(comm, true)
#define TARGETS neighbours(comm, false)
BLOCKING(Barrier, (MPI_Comm comm), (comm))
COLLECTIVE(Bcast, Ibcast, (RECEIVED, int root), (D(root != MPI_PROC_NULL ? 1 : 0), root))
COLLECTIVE(Gather, Igather, (SENT, RECEIVED, int root), (S(as_leaf(root)), D(ALL_AT_ROOT), root))
COLLECTIVE(Gatherv, Igatherv, (SENT, RECEIVED_V, int root), (S(as_leaf(root)), DV(ALL_AT_ROOT), root))
COLLECTIVE(Scatter, Iscatter, (SENT, RECEIVED, int root), (S(ALL_AT_ROOT), D(as_leaf(root)), root))
COLLECTIVE(Scatterv, Iscatterv, (SENT_V, RECEIVED, int root), (SV(ALL_AT_ROOT), D(as_leaf(root)), root))
COLLECTIVE(Allgather, Iallgather, (SENT, RECEIVED), (S(1), D(ALL)))
COLLECTIVE(Allgatherv, Iallgatherv, (SENT, RECEIVED_V), (S(1), DV(ALL)))
COLLECTIVE(Alltoall, Ialltoall, (SENT, RECEIVED), (S(ALL), D(ALL)))
COLLECTIVE(Alltoallv, Ialltoallv, (SENT_V, RECEIVED_V), (SV(ALL), DV(ALL)))
COLLECTIVE(Alltoallw, Ialltoallw, (MIXED(int)), (SV(ALL), DV(ALL)))
COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, (SENT, RECEIVED), (S(1), D(SOURCES)))
COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, (SENT, RECEIVED_V), (S(1), DV(SOURCES)))
COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, (SENT, RECEIVED), (S(TARGETS), D(SOURCES)))
COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, (SENT_V, RECEIVED_V), (SV(TARGETS), DV(SOURCES)))
COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, (MIXED(MPI_Aint)), (SV(TARGETS), DV(SOURCES)))

#define REDUCED(Counts) const void* s, void* d, Counts n, MPI_Datatype t, MPI_Op op
#define R(in, out) c.at(s, in, t), c.at(d, s == MPI_IN_PLACE ? (in) : (out), t), n, t, op
BLOCKING(Reduce_local, (REDUCED(int)), (R(n, n)))
COLLECTIVE(Reduce, Ireduce, (REDUCED(int), int root), (R(as_leaf(root) != 0 ? n : 0, as_root(root, comm) != 0 ? n : 0), root))
COLLECTIVE(Allreduce, Iallreduce, (REDUCED(int)), (R(n, n)))
COLLECTIVE(Scan, Iscan, (REDUCED(int)), (R(n, n)))
COLLECTIVE(Exscan, Iexscan, (REDUCED(int)), (R(n, n)))
COLLECTIVE(Reduce_scatter, Ireduce_scatter, (REDUCED(const int*)), (R(sum_of(n, comm), own_of(n, comm))))
COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, (REDUCED(int)), (R(MPI_Count{n} * ask(PMPI_Comm_size, comm), n)))

#define COMPLETION(name, parameters, arguments, count) \
  int MPI_##name parameters { \
    Call c; \
    const std::vector<MPI_Request> before = copy_of(r, count); \
    const int code = PMPI_##name arguments; \
    relocation::complete(before, r); \
    return c.ends(code); \
  }
COMPLETION(Wait, (MPI_Request* r, MPI_Status* s), (r, s), 1)
COMPLETION(Test, (MPI_Request* r, int* flag, MPI_Status* s), (r, flag, s), 1)
COMPLETION(Waitall, (int n, MPI_Request* r, MPI_Status* s), (n, r, s), n)
COMPLETION(Testall, (int n, MPI_Request* r, int* flag, MPI_Status* s), (n, r, flag, s), n)
COMPLETION(Waitany, (int n, MPI_Request* r, int* which, MPI_Status* s), (n, r, which, s), n)
COMPLETION(Testany, (int n, MPI_Request* r, int* which, int* flag, MPI_Status* s), (n, r, which, flag, s), n)
COMPLETION(Waitsome, (int n, MPI_Request* r, int* done, int* which, MPI_Status* s), (n, r, done, which, s), n)
COMPLETION(Testsome, (int n, MPI_Request* r, int* done, int* which, MPI_Status* s), (n, r, done, which, s), n)
#define BEFORE(name, parameters, arguments, action) int MPI_##name parameters { action; return PMPI_##name arguments; }
#define AFTER(name, parameters, arguments, action) \
  int MPI_##name parameters { Call c; const int code = PMPI_##name arguments; action; return c.ends(code); }
BEFORE(Start, (MPI_Request* r), (r), relocation::restart(copy_of(r, 1)))
BEFORE(Startall, (int n, MPI_Request* r), (n, r), relocation::restart(copy_of(r, n)))
BEFORE(Pready, (int part, MPI_Request r), (part, r), relocation::restart({&r, 1}))
BEFORE(Pready_range, (int low, int high, MPI_Request r), (low, high, r), relocation::restart({&r, 1}))
BEFORE(Pready_list, (int n, const int* parts, MPI_Request r), (n, parts, r), relocation::restart({&r, 1}))
BEFORE(Request_free, (MPI_Request* r), (r), relocation::abandon(r != nullptr ? *r : MPI_REQUEST_NULL))
AFTER(Parrived, (MPI_Request r, int part, int* flag), (r, part, flag), relocation::update(r))
AFTER(Request_get_status, (MPI_Request r, int* flag, MPI_Status* s), (r, flag, s), relocation::update(r))

#define TARGET int rank, MPI_Aint at, int n, MPI_Datatype t
#define ACCESS(name, parameters, arguments) \
  int MPI_##name(LIST parameters, MPI_Win w) { Call c; return c.ends_with(PMPI_##name(LIST arguments, w), w, rank); }
#define ACCESSES(name, requesting, parameters, arguments) \
  ACCESS(name, parameters, arguments) IMMEDIATE(requesting, (LIST parameters, MPI_Win w), (LIST arguments, w))
ACCESSES(Put, Rput, (SENT, TARGET), (S(1), rank, at, n, t))
ACCESSES(Get, Rget, (RECEIVED, TARGET), (D(1), rank, at, n, t))
ACCESSES(Accumulate, Raccumulate, (SENT, TARGET, MPI_Op op), (S(1), rank, at, n, t, op))
ACCESSES(Get_accumulate, Rget_accumulate, (SENT, RECEIVED, TARGET, MPI_Op op), (S(op != MPI_NO_OP ? 1 : 0), D(1), rank, at, n, t, op))
ACCESS(Fetch_and_op, (const void* s, void* d, MPI_Datatype t, int rank, MPI_Aint at, MPI_Op op), (c.at(s, 1, t), c.at(d, 1, t), t, rank, at, op))
ACCESS(Compare_and_swap, (const void* s, const void* old, void* d, MPI_Datatype t, int rank, MPI_Aint at), (c.at(s, 1, t), c.at(old, 1, t), c.at(d, 1, t), t, rank, at))
#define ALL_TARGETS relocation::complete(w, MPI_ANY_SOURCE)
AFTER(Win_fence, (int promises, MPI_Win w), (promises, w), ALL_TARGETS)
AFTER(Win_complete, (MPI_Win w), (w), ALL_TARGETS)
AFTER(Win_unlock_all, (MPI_Win w), (w), ALL_TARGETS)
AFTER(Win_flush_all, (MPI_Win w), (w), ALL_TARGETS)
AFTER(Win_flush_local_all, (MPI_Win w), (w), ALL_TARGETS)
AFTER(Win_unlock, (int rank, MPI_Win w), (rank, w), relocation::complete(w, rank))
AFTER(Win_flush, (int rank, MPI_Win w), (rank, w), relocation::complete(w, rank))
AFTER(Win_flush_local, (int rank, MPI_Win w), (rank, w), relocation::complete(w, rank))
BLOCKING(Win_lock, (int kind, int rank, int promises, MPI_Win w), (kind, rank, promises, w))
BLOCKING(Win_lock_all, (int promises, MPI_Win w), (promises, w))
BLOCKING(Win_post, (MPI_Group group, int promises, MPI_Win w), (group, promises, w))
BLOCKING(Win_wait, (MPI_Win w), (w))
BLOCKING(Win_test, (MPI_Win w, int* flag), (w, flag))
BLOCKING(Win_sync, (MPI_Win w), (w))

#define FILE_ACCESS(name, parameters, arguments) \
  WITH_STATUS(File_##name, File_i##name, (MPI_File f, LIST parameters), (f, LIST arguments))
#define SPLIT_ACCESS(name, Pointer, parameters, arguments) \
  int MPI_File_##name##_begin(MPI_File f, LIST parameters) { Call c; return c.ends_with(PMPI_File_##name##_begin(f, LIST arguments), f); } \
  AFTER(File_##name##_end, (MPI_File f, Pointer b, MPI_Status* status), (f, b, status), if (code == MPI_SUCCESS) relocation::complete(f))
#define FILE_ACCESSES(verb, Pointer, DATA, MOVED) \
  FILE_ACCESS(verb, (DATA), (MOVED(1))) FILE_ACCESS(verb##_all, (DATA), (MOVED(1))) FILE_ACCESS(verb##_shared, (DATA), (MOVED(1))) \
  FILE_ACCESS(verb##_at, (MPI_Offset at, DATA), (at, MOVED(1))) FILE_ACCESS(verb##_at_all, (MPI_Offset at, DATA), (at, MOVED(1))) \
  BLOCKING(File_##verb##_ordered, (MPI_File f, DATA, MPI_Status* status), (f, MOVED(1), status)) \
  SPLIT_ACCESS(verb##_all, Pointer, (DATA), (MOVED(1))) SPLIT_ACCESS(verb##_ordered, Pointer, (DATA), (MOVED(1))) \
  SPLIT_ACCESS(verb##_at_all, Pointer, (MPI_Offset at, DATA), (at, MOVED(1)))
FILE_ACCESSES(read, void*, RECEIVED, D)
FILE_ACCESSES(write, const void*, SENT, S)
    // clang-format on

    int MPI_Win_create(void* base, MPI_Aint bytes, int unit, MPI_Info info, MPI_Comm comm, MPI_Win* window) {
  Call call;
  return call.exposes(PMPI_Win_create(call.at(base, bytes, MPI_BYTE), bytes, unit, info, comm, window), window);
}

int MPI_Win_free(MPI_Win* window) {
  MPI_Win freed = window != nullptr ? *window : MPI_WIN_NULL;
  const int code = PMPI_Win_free(window);
  if (code == MPI_SUCCESS) relocation::withdraw(freed);
  return code;
}
