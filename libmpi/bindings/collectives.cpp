// The collectives that only move data.
#include "libmpi/bindings/collective_call.hpp"

namespace mpid::bindings {
namespace {

void barrier(CollectiveCall call) { call.run(coll::Collective::barrier, coll::plan_barrier); }

void broadcast(CollectiveCall call, const UserData& data, int root) {
  root = call.checked_root(root);
  call.run(coll::Collective::bcast, coll::plan_broadcast, root == p2p::no_process ? Buffer{} : call.buffer(data), root);
}

// This rank's own block, at a rank that also has the buffer of all blocks. It resolves MPI_IN_PLACE.
Buffer own_block(const CollectiveCall& call, const UserData& data, const coll::Blocks& all) {
  const int rank = call.communicator().rank();
  if (call.in_place(data.address)) return all[rank];
  const Buffer own = call.buffer(data);
  if (!call.communicator().is_inter()) check_aliasing(own, all[rank]);
  return own;
}

// For gathers and scatters.
template <class Plan>
void rooted(CollectiveCall call, coll::Collective collective, Plan plan, const UserData& data, const auto& blocks,
            int root) {
  root = call.checked_root(root);
  Buffer own;
  coll::Blocks all;
  if (call.is_root(root)) all = call.blocks(blocks, call.communicator().peer_count());
  if (root >= 0) own = call.is_root(root) ? own_block(call, data, all) : call.buffer(data);
  call.run(collective, plan, own, all, root);
}

void allgather(CollectiveCall call, const UserData& data, const auto& blocks) {
  const coll::Blocks all = call.blocks(blocks, call.communicator().peer_count());
  call.run(variant_of(coll::Collective::allgather, blocks), coll::plan_allgather, own_block(call, data, all), all);
}

void alltoall(CollectiveCall call, const auto& sent, const auto& received) {
  const comm::Communicator& communicator = call.communicator();
  const coll::Collective collective = variant_of(coll::Collective::alltoall, received);
  const coll::Blocks in = call.blocks(received, communicator.peer_count());
  if (call.in_place(sent.address)) return call.run(collective, coll::plan_alltoall_in_place, in);
  const coll::Blocks out = call.blocks(sent, communicator.peer_count());
  const int rank = communicator.rank();
  if (!communicator.is_inter() && check_aliasing(out[rank], in[rank]) && in.uniform()) {
    return call.run(collective, coll::plan_alltoall_in_place, in);
  }
  call.run(collective, coll::plan_alltoall, out, in);
}

void mpi_barrier(MPI_Comm comm) { barrier(comm); }

void mpi_ibarrier(MPI_Comm comm, MPI_Request* request) { barrier({comm, request}); }

void mpi_barrier_init(MPI_Comm comm, MPI_Info info, MPI_Request* request) { barrier({comm, info, request}); }

void mpi_bcast(void* buffer, MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm) {
  broadcast(comm, {buffer, count, type}, root);
}

void mpi_ibcast(void* buffer, MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm, MPI_Request* request) {
  broadcast({comm, request}, {buffer, count, type}, root);
}

void mpi_bcast_init(void* buffer, MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm, MPI_Info info,
                    MPI_Request* request) {
  broadcast({comm, info, request}, {buffer, count, type}, root);
}

void mpi_gather(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount,
                MPI_Datatype recvtype, int root, MPI_Comm comm) {
  rooted(comm, coll::Collective::gather, coll::plan_gather, {sendbuf, sendcount, sendtype},
         UserData{recvbuf, recvcount, recvtype}, root);
}

void mpi_igather(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount,
                 MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request* request) {
  rooted({comm, request}, coll::Collective::gather, coll::plan_gather, {sendbuf, sendcount, sendtype},
         UserData{recvbuf, recvcount, recvtype}, root);
}

void mpi_gather_init(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                     MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
                     MPI_Request* request) {
  rooted({comm, info, request}, coll::Collective::gather, coll::plan_gather, {sendbuf, sendcount, sendtype},
         UserData{recvbuf, recvcount, recvtype}, root);
}

void mpi_gatherv(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                 IntegerArray recvcounts, IntegerArray rdispls, MPI_Datatype recvtype, int root, MPI_Comm comm) {
  rooted(comm, coll::Collective::gatherv, coll::plan_gatherv, {sendbuf, sendcount, sendtype},
         UserBlocks{recvbuf, recvcounts, rdispls, recvtype}, root);
}

void mpi_igatherv(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                  IntegerArray recvcounts, IntegerArray rdispls, MPI_Datatype recvtype, int root, MPI_Comm comm,
                  MPI_Request* request) {
  rooted({comm, request}, coll::Collective::gatherv, coll::plan_gatherv, {sendbuf, sendcount, sendtype},
         UserBlocks{recvbuf, recvcounts, rdispls, recvtype}, root);
}

void mpi_gatherv_init(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                      IntegerArray recvcounts, IntegerArray rdispls, MPI_Datatype recvtype, int root, MPI_Comm comm,
                      MPI_Info info, MPI_Request* request) {
  rooted({comm, info, request}, coll::Collective::gatherv, coll::plan_gatherv, {sendbuf, sendcount, sendtype},
         UserBlocks{recvbuf, recvcounts, rdispls, recvtype}, root);
}

void mpi_scatter(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount,
                 MPI_Datatype recvtype, int root, MPI_Comm comm) {
  rooted(comm, coll::Collective::scatter, coll::plan_scatter, {recvbuf, recvcount, recvtype},
         UserData{sendbuf, sendcount, sendtype}, root);
}

void mpi_iscatter(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount,
                  MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request* request) {
  rooted({comm, request}, coll::Collective::scatter, coll::plan_scatter, {recvbuf, recvcount, recvtype},
         UserData{sendbuf, sendcount, sendtype}, root);
}

void mpi_scatter_init(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                      MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
                      MPI_Request* request) {
  rooted({comm, info, request}, coll::Collective::scatter, coll::plan_scatter, {recvbuf, recvcount, recvtype},
         UserData{sendbuf, sendcount, sendtype}, root);
}

void mpi_scatterv(const void* sendbuf, IntegerArray sendcounts, IntegerArray sdispls, MPI_Datatype sendtype,
                  void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) {
  rooted(comm, coll::Collective::scatterv, coll::plan_scatterv, {recvbuf, recvcount, recvtype},
         UserBlocks{sendbuf, sendcounts, sdispls, sendtype}, root);
}

void mpi_iscatterv(const void* sendbuf, IntegerArray sendcounts, IntegerArray sdispls, MPI_Datatype sendtype,
                   void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                   MPI_Request* request) {
  rooted({comm, request}, coll::Collective::scatterv, coll::plan_scatterv, {recvbuf, recvcount, recvtype},
         UserBlocks{sendbuf, sendcounts, sdispls, sendtype}, root);
}

void mpi_scatterv_init(const void* sendbuf, IntegerArray sendcounts, IntegerArray sdispls, MPI_Datatype sendtype,
                       void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                       MPI_Info info, MPI_Request* request) {
  rooted({comm, info, request}, coll::Collective::scatterv, coll::plan_scatterv, {recvbuf, recvcount, recvtype},
         UserBlocks{sendbuf, sendcounts, sdispls, sendtype}, root);
}

void mpi_allgather(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount,
                   MPI_Datatype recvtype, MPI_Comm comm) {
  allgather(comm, {sendbuf, sendcount, sendtype}, UserData{recvbuf, recvcount, recvtype});
}

void mpi_iallgather(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount,
                    MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) {
  allgather({comm, request}, {sendbuf, sendcount, sendtype}, UserData{recvbuf, recvcount, recvtype});
}

void mpi_allgather_init(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                        MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                        MPI_Request* request) {
  allgather({comm, info, request}, {sendbuf, sendcount, sendtype}, UserData{recvbuf, recvcount, recvtype});
}

void mpi_allgatherv(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                    IntegerArray recvcounts, IntegerArray rdispls, MPI_Datatype recvtype, MPI_Comm comm) {
  allgather(comm, {sendbuf, sendcount, sendtype}, UserBlocks{recvbuf, recvcounts, rdispls, recvtype});
}

void mpi_iallgatherv(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                     IntegerArray recvcounts, IntegerArray rdispls, MPI_Datatype recvtype, MPI_Comm comm,
                     MPI_Request* request) {
  allgather({comm, request}, {sendbuf, sendcount, sendtype}, UserBlocks{recvbuf, recvcounts, rdispls, recvtype});
}

void mpi_allgatherv_init(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                         IntegerArray recvcounts, IntegerArray rdispls, MPI_Datatype recvtype, MPI_Comm comm,
                         MPI_Info info, MPI_Request* request) {
  allgather({comm, info, request}, {sendbuf, sendcount, sendtype}, UserBlocks{recvbuf, recvcounts, rdispls, recvtype});
}

void mpi_alltoall(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount,
                  MPI_Datatype recvtype, MPI_Comm comm) {
  alltoall(comm, UserData{sendbuf, sendcount, sendtype}, UserData{recvbuf, recvcount, recvtype});
}

void mpi_ialltoall(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount,
                   MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) {
  alltoall({comm, request}, UserData{sendbuf, sendcount, sendtype}, UserData{recvbuf, recvcount, recvtype});
}

void mpi_alltoall_init(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                       MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request* request) {
  alltoall({comm, info, request}, UserData{sendbuf, sendcount, sendtype}, UserData{recvbuf, recvcount, recvtype});
}

void mpi_alltoallv(const void* sendbuf, IntegerArray sendcounts, IntegerArray sdispls, MPI_Datatype sendtype,
                   void* recvbuf, IntegerArray recvcounts, IntegerArray rdispls, MPI_Datatype recvtype, MPI_Comm comm) {
  alltoall(comm, UserBlocks{sendbuf, sendcounts, sdispls, sendtype},
           UserBlocks{recvbuf, recvcounts, rdispls, recvtype});
}

void mpi_ialltoallv(const void* sendbuf, IntegerArray sendcounts, IntegerArray sdispls, MPI_Datatype sendtype,
                    void* recvbuf, IntegerArray recvcounts, IntegerArray rdispls, MPI_Datatype recvtype, MPI_Comm comm,
                    MPI_Request* request) {
  alltoall({comm, request}, UserBlocks{sendbuf, sendcounts, sdispls, sendtype},
           UserBlocks{recvbuf, recvcounts, rdispls, recvtype});
}

void mpi_alltoallv_init(const void* sendbuf, IntegerArray sendcounts, IntegerArray sdispls, MPI_Datatype sendtype,
                        void* recvbuf, IntegerArray recvcounts, IntegerArray rdispls, MPI_Datatype recvtype,
                        MPI_Comm comm, MPI_Info info, MPI_Request* request) {
  alltoall({comm, info, request}, UserBlocks{sendbuf, sendcounts, sdispls, sendtype},
           UserBlocks{recvbuf, recvcounts, rdispls, recvtype});
}

void mpi_alltoallw(const void* sendbuf, IntegerArray sendcounts, IntegerArray sdispls, const MPI_Datatype* sendtypes,
                   void* recvbuf, IntegerArray recvcounts, IntegerArray rdispls, const MPI_Datatype* recvtypes,
                   MPI_Comm comm) {
  alltoall(comm, UserMixedBlocks{sendbuf, sendcounts, sdispls, sendtypes},
           UserMixedBlocks{recvbuf, recvcounts, rdispls, recvtypes});
}

void mpi_ialltoallw(const void* sendbuf, IntegerArray sendcounts, IntegerArray sdispls, const MPI_Datatype* sendtypes,
                    void* recvbuf, IntegerArray recvcounts, IntegerArray rdispls, const MPI_Datatype* recvtypes,
                    MPI_Comm comm, MPI_Request* request) {
  alltoall({comm, request}, UserMixedBlocks{sendbuf, sendcounts, sdispls, sendtypes},
           UserMixedBlocks{recvbuf, recvcounts, rdispls, recvtypes});
}

void mpi_alltoallw_init(const void* sendbuf, IntegerArray sendcounts, IntegerArray sdispls,
                        const MPI_Datatype* sendtypes, void* recvbuf, IntegerArray recvcounts, IntegerArray rdispls,
                        const MPI_Datatype* recvtypes, MPI_Comm comm, MPI_Info info, MPI_Request* request) {
  alltoall({comm, info, request}, UserMixedBlocks{sendbuf, sendcounts, sdispls, sendtypes},
           UserMixedBlocks{recvbuf, recvcounts, rdispls, recvtypes});
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/collectives.inc"
