! Array sections with gaps, in each kind of call. Every rank talks to itself and to all.
program sections
  use mpi_f08
  implicit none
  type pair
    integer :: first, second
  end type
  integer, asynchronous :: a(6, 5), b(6, 5), exposed(4)
  integer :: expected(6, 5), rank, ranks, i, count
  type(pair), asynchronous :: pairs(4)
  type(MPI_Request) :: requests(2)
  type(MPI_Status) :: statuses(2)
  type(MPI_Datatype) :: every_other
  type(MPI_Win) :: window

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  if (.not. MPI_SUBARRAYS_SUPPORTED) error stop 'the constant'
  a = reshape([(i, i = 1, 30)], shape(a))

  call begin()
  expected(6:1:-2, 2) = [1, 2, 7]
  expected(6, 4) = 8
  call MPI_Irecv(b(6:1:-2, 2::2), 5, MPI_INTEGER, 0, 0, MPI_COMM_SELF, requests(1))
  call MPI_Isend(a(1:2, :), 4, MPI_INTEGER, 0, 0, MPI_COMM_SELF, requests(2))
  call MPI_Waitall(2, requests, statuses)
  call MPI_Get_count(statuses(1), MPI_INTEGER, count)
  call check(count == 4, 'a part of two dimensions, backwards')

  call begin()
  expected(2, 1:3) = [3, 15, 27]
  call MPI_Type_vector(3, 1, 2, MPI_INTEGER, every_other)
  call MPI_Type_commit(every_other)
  call MPI_Isend(a(3, :), 1, every_other, 0, 0, MPI_COMM_SELF, requests(1))
  call MPI_Recv(b(2, :), 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
  call MPI_Type_free(every_other)
  call check(.true., 'a derived datatype')

  call begin()
  pairs = [(pair(i, -i), i = 1, 4)]
  expected(1:3, 1) = [1, -1, 3]
  call MPI_Sendrecv(pairs(::2), 3, MPI_INTEGER, 0, 0, b, 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
  call check(.true., 'elements of several items')

  call begin()
  expected(1, 1:3) = ranks * a(2, 1:3)
  expected(1, 5) = 99
  call MPI_Iallreduce(a(2, :), b(1, :), 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(1))
  b(1, 5) = 99
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
  call check(.true., 'a non-blocking reduction')

  call begin()
  call MPI_Allreduce_init(MPI_IN_PLACE, b(3, :), 5, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, requests(1))
  do i = 1, 2
    b(3, :) = i
    expected(3, :) = i * ranks
    call MPI_Start(requests(1))
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
    call check(.true., 'a persistent reduction')
  end do
  call MPI_Request_free(requests(1))

  call begin()
  expected(4, 1:ranks) = [(i, i = 0, ranks - 1)]
  call MPI_Allgather(rank, 1, MPI_INTEGER, b(4, :), 1, MPI_INTEGER, MPI_COMM_WORLD)
  call check(.true., 'a blocking collective')

  call begin()
  exposed = 0
  expected(5, 1:4) = ranks * a(6, 1:4)
  call MPI_Win_create(exposed, 16_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window)
  call MPI_Win_fence(0, window)
  call MPI_Accumulate(a(6, :), 4, MPI_INTEGER, 0, 0_MPI_ADDRESS_KIND, 4, MPI_INTEGER, MPI_SUM, window)
  call MPI_Win_fence(0, window)
  call MPI_Get(b(5, :), 4, MPI_INTEGER, 0, 0_MPI_ADDRESS_KIND, 4, MPI_INTEGER, window)
  call MPI_Win_fence(0, window)
  call MPI_Win_free(window)
  call check(.true., 'a window')

  if (rank == 0) print '(i0, a)', ranks, ' ranks'
  call MPI_Finalize()

contains

  subroutine begin()
    b = 0
    expected = 0
  end subroutine

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds .or. any(b /= expected)) error stop what
  end subroutine
end program
