! The last of 3 ranks dies, and the others go on. INTERFACE is mpi or mpi_f08.
program shrinking
  use INTERFACE
#ifdef EXTENSIONS
  use EXTENSIONS
#endif
  implicit none
  HANDLE(MPI_Comm) :: rest
  HANDLE(MPI_Group) :: failed
  integer :: rank, code, class, error, flag, survivors, lost

  call MPI_Init(error)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  if (rank == 2) call kill(getpid(), 9)
  call MPI_Barrier(MPI_COMM_WORLD, code)
  if (code == MPI_SUCCESS) stop 1
  call MPIX_Comm_revoke(MPI_COMM_WORLD, error)
  call MPIX_Comm_shrink(MPI_COMM_WORLD, rest, error)
  call MPIX_Comm_failure_ack(MPI_COMM_WORLD, error)
  call MPIX_Comm_failure_get_acked(MPI_COMM_WORLD, failed, error)
  call MPI_Group_size(failed, lost, error)
  call MPI_Comm_size(rest, survivors, error)
#ifdef EXTENSIONS
  ! MPICH's modules lack the classes, and their flag is logical.
  call MPI_Error_class(code, class, error)
  if (class /= MPIX_ERR_PROC_FAILED .and. class /= MPIX_ERR_REVOKED) stop 2
  flag = 5 + rank
  call MPIX_Comm_agree(rest, flag, error)
  if (flag /= 4) stop 3
#endif
  print '(i0, 1x, i0)', survivors, lost
  call MPI_Finalize(error)
end program
