// The collectives among the neighbours of a topology.
#include "libmpi/bindings/collective_call.hpp"

namespace mpid::bindings {
namespace {

const comm::Topology& checked_topology(const CollectiveCall& call) {
  if (!call.communicator().topology) fail(ErrorCode::topology, "the communicator has no topology");
  return *call.communicator().topology;
}

int count_of(const std::vector<int>& neighbors) { return static_cast<int>(neighbors.size()); }

void allgather(CollectiveCall call, const UserData& sent, const auto& received) {
  const comm::Topology& topology = checked_topology(call);
  const coll::Blocks out{.first = call.blocks(sent, count_of(topology.destinations)).first};
  call.run(variant_of(coll::Collective::neighbor_allgather, received), coll::plan_neighbor_alltoall, out,
           call.blocks(received, count_of(topology.sources)));
}

void alltoall(CollectiveCall call, const auto& sent, const auto& received) {
  const comm::Topology& topology = checked_topology(call);
  const coll::Blocks out = call.blocks(sent, count_of(topology.destinations));
  call.run(variant_of(coll::Collective::neighbor_alltoall, received), coll::plan_neighbor_alltoall, out,
           call.blocks(received, count_of(topology.sources)));
}

void mpi_neighbor_allgather(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                            MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  allgather(comm, {sendbuf, sendcount, sendtype}, UserData{recvbuf, recvcount, recvtype});
}

void mpi_ineighbor_allgather(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                             MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) {
  allgather({comm, request}, {sendbuf, sendcount, sendtype}, UserData{recvbuf, recvcount, recvtype});
}

void mpi_neighbor_allgather_init(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                                 MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                                 MPI_Request* request) {
  allgather({comm, info, request}, {sendbuf, sendcount, sendtype}, UserData{recvbuf, recvcount, recvtype});
}

void mpi_neighbor_allgatherv(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                             IntegerArray recvcounts, IntegerArray rdispls, MPI_Datatype recvtype, MPI_Comm comm) {
  allgather(comm, {sendbuf, sendcount, sendtype}, UserBlocks{recvbuf, recvcounts, rdispls, recvtype});
}

void mpi_ineighbor_allgatherv(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                              IntegerArray recvcounts, IntegerArray rdispls, MPI_Datatype recvtype, MPI_Comm comm,
                              MPI_Request* request) {
  allgather({comm, request}, {sendbuf, sendcount, sendtype}, UserBlocks{recvbuf, recvcounts, rdispls, recvtype});
}

void mpi_neighbor_allgatherv_init(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                                  IntegerArray recvcounts, IntegerArray rdispls, MPI_Datatype recvtype, MPI_Comm comm,
                                  MPI_Info info, MPI_Request* request) {
  allgather({comm, info, request}, {sendbuf, sendcount, sendtype}, UserBlocks{recvbuf, recvcounts, rdispls, recvtype});
}

void mpi_neighbor_alltoall(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                           MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  alltoall(comm, UserData{sendbuf, sendcount, sendtype}, UserData{recvbuf, recvcount, recvtype});
}

void mpi_ineighbor_alltoall(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                            MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) {
  alltoall({comm, request}, UserData{sendbuf, sendcount, sendtype}, UserData{recvbuf, recvcount, recvtype});
}

void mpi_neighbor_alltoall_init(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                                MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                                MPI_Request* request) {
  alltoall({comm, info, request}, UserData{sendbuf, sendcount, sendtype}, UserData{recvbuf, recvcount, recvtype});
}

void mpi_neighbor_alltoallv(const void* sendbuf, IntegerArray sendcounts, IntegerArray sdispls, MPI_Datatype sendtype,
                            void* recvbuf, IntegerArray recvcounts, IntegerArray rdispls, MPI_Datatype recvtype,
                            MPI_Comm comm) {
  alltoall(comm, UserBlocks{sendbuf, sendcounts, sdispls, sendtype},
           UserBlocks{recvbuf, recvcounts, rdispls, recvtype});
}

void mpi_ineighbor_alltoallv(const void* sendbuf, IntegerArray sendcounts, IntegerArray sdispls, MPI_Datatype sendtype,
                             void* recvbuf, IntegerArray recvcounts, IntegerArray rdispls, MPI_Datatype recvtype,
                             MPI_Comm comm, MPI_Request* request) {
  alltoall({comm, request}, UserBlocks{sendbuf, sendcounts, sdispls, sendtype},
           UserBlocks{recvbuf, recvcounts, rdispls, recvtype});
}

void mpi_neighbor_alltoallv_init(const void* sendbuf, IntegerArray sendcounts, IntegerArray sdispls,
                                 MPI_Datatype sendtype, void* recvbuf, IntegerArray recvcounts, IntegerArray rdispls,
                                 MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request* request) {
  alltoall({comm, info, request}, UserBlocks{sendbuf, sendcounts, sdispls, sendtype},
           UserBlocks{recvbuf, recvcounts, rdispls, recvtype});
}

void mpi_neighbor_alltoallw(const void* sendbuf, IntegerArray sendcounts, IntegerArray sdispls,
                            const MPI_Datatype* sendtypes, void* recvbuf, IntegerArray recvcounts, IntegerArray rdispls,
                            const MPI_Datatype* recvtypes, MPI_Comm comm) {
  alltoall(comm, UserMixedBlocks{sendbuf, sendcounts, sdispls, sendtypes},
           UserMixedBlocks{recvbuf, recvcounts, rdispls, recvtypes});
}

void mpi_ineighbor_alltoallw(const void* sendbuf, IntegerArray sendcounts, IntegerArray sdispls,
                             const MPI_Datatype* sendtypes, void* recvbuf, IntegerArray recvcounts,
                             IntegerArray rdispls, const MPI_Datatype* recvtypes, MPI_Comm comm, MPI_Request* request) {
  alltoall({comm, request}, UserMixedBlocks{sendbuf, sendcounts, sdispls, sendtypes},
           UserMixedBlocks{recvbuf, recvcounts, rdispls, recvtypes});
}

void mpi_neighbor_alltoallw_init(const void* sendbuf, IntegerArray sendcounts, IntegerArray sdispls,
                                 const MPI_Datatype* sendtypes, void* recvbuf, IntegerArray recvcounts,
                                 IntegerArray rdispls, const MPI_Datatype* recvtypes, MPI_Comm comm, MPI_Info info,
                                 MPI_Request* request) {
  alltoall({comm, info, request}, UserMixedBlocks{sendbuf, sendcounts, sdispls, sendtypes},
           UserMixedBlocks{recvbuf, recvcounts, rdispls, recvtypes});
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/neighborhood.inc"
