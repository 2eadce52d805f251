! What mpi_f08 adds: typed handles, an optional ierror, large counts and C pointers.
program modern
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
  procedure(MPI_User_function) :: add
  type(MPI_Request) :: requests(2)
  type(MPI_Status) :: statuses(2)
  type(MPI_Op) :: op
  type(MPI_Win) :: window
  type(c_ptr) :: address
  integer(c_intptr_t), volatile :: detached  ! other MPIs' modules let the compiler rule out that it is `attached`
  integer, pointer :: shared
  integer, target :: attached(200)
  integer, asynchronous :: received
  integer(MPI_COUNT_KIND) :: count
  integer :: rank, ranks, total, bytes, ierror
  character(5) :: word
  real :: number

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(comm=MPI_COMM_WORLD, size=ranks)

  word = merge('hello', '     ', rank == 0)
  number = rank + 2
  call MPI_Bcast(word, 5, MPI_CHARACTER, 0, MPI_COMM_WORLD)
  call MPI_Bcast(number, 1_MPI_COUNT_KIND, MPI_REAL, 0, MPI_COMM_WORLD, ierror)
  if (word /= 'hello' .or. nint(number) /= 2 .or. ierror /= MPI_SUCCESS) error stop 'broadcasts'

  call MPI_Buffer_attach(attached, 800)
  call MPI_Irecv(received, 1, MPI_INTEGER, MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, requests(1))
  call MPI_Ibsend(rank, 1, MPI_INTEGER, mod(rank + 1, ranks), 3, MPI_COMM_WORLD, requests(2))
  call MPI_Waitall(2, requests, statuses)
  call MPI_Get_count(statuses(1), MPI_BYTE, count)
  if (any(requests /= MPI_REQUEST_NULL) .or. statuses(1)%MPI_SOURCE /= received .or. count /= 4) error stop 'messages'
  call MPI_Buffer_detach(address, bytes)
  detached = transfer(address, detached)
  if (detached /= transfer(c_loc(attached), detached) .or. bytes /= 800) error stop 'the detached buffer'

  call MPI_Op_create(add, .true., op)
  total = 1
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, op, MPI_COMM_WORLD)
  if (total /= ranks) error stop 'an operation'

  call MPI_Win_allocate(4_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, address, window)
  call c_f_pointer(address, shared)
  call MPI_Win_fence(0, window)
  call MPI_Put(total, 1, MPI_INTEGER, mod(rank + 1, ranks), 0_MPI_ADDRESS_KIND, 1, MPI_INTEGER, window)
  call MPI_Win_fence(0, window)
  call MPI_F_sync_reg(shared)
  if (shared /= ranks) error stop 'a window'
  call MPI_Win_free(window)

  call MPI_Sizeof([1d0, 2d0], bytes)
  if (bytes /= 8) error stop 'MPI_Sizeof'
  if (rank == 0) print '(i0, a)', ranks, ' ranks'
  call MPI_Finalize()
end program

subroutine add(invec, inoutvec, len, datatype)
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
  type(c_ptr), value :: invec, inoutvec
  integer :: len
  type(MPI_Datatype) :: datatype
  integer, pointer :: in(:), inout(:)
  if (.not. datatype == MPI_INTEGER) error stop 'the type that an operation gets'
  call c_f_pointer(invec, in, [len])
  call c_f_pointer(inoutvec, inout, [len])
  inout = in + inout
end subroutine
