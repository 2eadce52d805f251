! A plug-in that uses every sentinel. It returns 0, or the number of the first check that fails.
! -DUSE_MODULE and -DUSE_F08 choose the interface.
#ifdef USE_F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

integer(c_int) function check() bind(c)
  use, intrinsic :: iso_c_binding, only: c_int
#if defined(USE_F08)
  use mpi_f08
#elif defined(USE_MODULE)
  use mpi
#endif
  implicit none
#if !defined(USE_F08) && !defined(USE_MODULE)
  include 'mpif.h'
#endif
  integer :: error, ranks, rank, sources, destinations, i
  integer, volatile :: value
  integer(MPI_ADDRESS_KIND) :: address(1)
  logical :: weighted
  HANDLE(MPI_Datatype) :: absolute
  HANDLE(MPI_Comm) :: graph
  HANDLE(MPI_Request) :: requests(1000)

  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)

  check = 1
  value = 1
  call MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (value /= ranks) return

  check = 2
  value = 40 + rank
  call MPI_Get_address(value, address(1), error)
  call MPI_Type_create_hindexed(1, [1], address, MPI_INTEGER, absolute, error)
  call MPI_Type_commit(absolute, error)
  call MPI_Bcast(MPI_BOTTOM, 1, absolute, 0, MPI_COMM_WORLD, error)
  call MPI_Type_free(absolute, error)
  if (value /= 40) return

  check = 3
  call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [rank], MPI_UNWEIGHTED, 1, [rank], MPI_UNWEIGHTED, &
                                      MPI_INFO_NULL, .false., graph, error)
  call MPI_Dist_graph_neighbors_count(graph, sources, destinations, weighted, error)
  call MPI_Comm_free(graph, error)
  if (weighted) return

  ! Statuses that were not ignored would overrun the sentinel.
  check = 4
  call MPI_Recv(value, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  do i = 1, size(requests)
    call MPI_Irecv(value, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, requests(i), error)
  end do
  call MPI_Waitall(size(requests), requests, MPI_STATUSES_IGNORE, error)
  if (any(transfer(MPI_STATUS_IGNORE, [0]) /= 0) .or. any(transfer(MPI_STATUSES_IGNORE, [0]) /= 0)) return

  check = 0
end function
