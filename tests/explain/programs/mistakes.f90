subroutine differ(rank)
  use mpi_f08
  integer :: rank, numbers(4)
  real :: reals(8)
  numbers = 0
  if (rank == 0) call MPI_Send(numbers, 4, MPI_INTEGER, 1, 0, MPI_COMM_WORLD) ! here
  if (rank == 1) call MPI_Recv(reals(::2), 4, MPI_REAL, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) ! here
end subroutine

subroutine overrun()
  use mpi
  integer :: two(2), error
  call MPI_Bcast(two, 3, MPI_INTEGER, 0, MPI_COMM_WORLD, error) ! here
end subroutine

program mistakes
  use mpi_f08
  integer :: rank
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  if (command_argument_count() == 0) call differ(rank)
  if (command_argument_count() > 0) call overrun()
  call MPI_Finalize()
end program
