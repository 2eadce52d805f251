! Touches every kind of Fortran argument. It is built against each MPI's own mpif.h or module, and runs on our library.
module checks
#ifdef USE_MODULE
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: rank, ranks, ierror, handled = 0, deleted = 0
contains
  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    write (0, *) 'rank', rank, 'failed: ', what
    error stop
  end subroutine

  subroutine buffers_of_several_types()
    character(5) :: word
    real :: number
    word = merge('hello', '     ', rank == 0)
    number = rank + 1.5
    call MPI_Bcast(word, 5, MPI_CHARACTER, 0, MPI_COMM_WORLD, ierror)
    call MPI_Bcast(number, 1, MPI_REAL, 0, MPI_COMM_WORLD, ierror)
    call MPI_Allreduce(MPI_IN_PLACE, number, 1, MPI_REAL, MPI_SUM, MPI_COMM_WORLD, ierror)
    call check(word == 'hello' .and. nint(2 * number) == 3 * ranks, 'broadcast and MPI_IN_PLACE')
  end subroutine

  subroutine requests_and_statuses()
    integer :: requests(3), status(MPI_STATUS_SIZE), indices(3), which, count, received(2)
    requests = MPI_REQUEST_NULL
    call MPI_Irecv(received, 2, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, requests(2), ierror)
    call MPI_Send(rank, 1, MPI_INTEGER, mod(rank + 1, ranks), 7, MPI_COMM_WORLD, ierror)
    call MPI_Waitany(3, requests, which, status, ierror)
    call MPI_Get_count(status, MPI_INTEGER, count, ierror)
    call check(which == 2 .and. count == 1 .and. status(MPI_TAG) == 7, 'MPI_Waitany')
    call check(status(MPI_SOURCE) == mod(rank + ranks - 1, ranks) .and. all(requests == MPI_REQUEST_NULL), 'source')
    call MPI_Ibarrier(MPI_COMM_WORLD, requests(3), ierror)
    call MPI_Waitsome(3, requests, count, indices, MPI_STATUSES_IGNORE, ierror)
    call check(count == 1 .and. indices(1) == 3 .and. all(MPI_STATUSES_IGNORE == 0), 'MPI_Waitsome')
    call MPI_Waitany(3, requests, which, MPI_STATUS_IGNORE, ierror)
    call check(which == MPI_UNDEFINED .and. all(MPI_STATUS_IGNORE == 0), 'no request')
  end subroutine

  ! An optimiser drops the store or moves the load, if it believes that only the first calls touch the buffers.
  subroutine buffers_that_later_calls_touch()
    integer :: sent, received, requests(2)
    call MPI_Send_init(sent, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, requests(1), ierror)
    call MPI_Recv_init(received, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, requests(2), ierror)
    sent = 77
    received = 0
    call MPI_Startall(2, requests, ierror)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
    call check(received == 77, 'a persistent request')
  end subroutine

  subroutine arrays_of_types()
    integer :: sent(ranks), received(ranks), types(ranks), ones(ranks), offsets(ranks), i, absolute
    integer(MPI_ADDRESS_KIND) :: addresses(1)
    integer, volatile :: value
    sent = rank
    types = MPI_INTEGER
    ones = 1
    offsets = [(4 * i, i = 0, ranks - 1)]
    call MPI_Alltoallw(sent, ones, offsets, types, received, ones, offsets, types, MPI_COMM_WORLD, ierror)
    call check(all(4 * received == offsets), 'MPI_Alltoallw')
    value = rank + 10
    call MPI_Get_address(value, addresses(1), ierror)
    call MPI_Type_create_struct(1, ones, addresses, types, absolute, ierror)
    call MPI_Type_commit(absolute, ierror)
    call MPI_Bcast(MPI_BOTTOM, 1, absolute, 0, MPI_COMM_WORLD, ierror)
    call MPI_Type_free(absolute, ierror)
    call check(value == 10 .and. absolute == MPI_DATATYPE_NULL, 'MPI_BOTTOM')
  end subroutine

  subroutine strings()
    integer :: info, length
    character(MPI_MAX_OBJECT_NAME) :: name
    character(10) :: value
    logical :: found
    call MPI_Comm_set_name(MPI_COMM_SELF, ' alone  ', ierror)
    call MPI_Comm_get_name(MPI_COMM_SELF, name, length, ierror)
    call check(name == ' alone' .and. length == 6, 'a name')
    call MPI_Info_create(info, ierror)
    call MPI_Info_set(info, '  key ', ' a value ', ierror)
    call MPI_Info_get(info, 'key', 10, value, found, ierror)
    call check(found .and. value == 'a value', 'an info value')
    call MPI_Info_get(info, 'other', 10, value, found, ierror)
    call check(.not. found .and. value == 'a value', 'a missing info value')
    call MPI_Info_free(info, ierror)
  end subroutine

  subroutine multiply(in, inout, length, datatype)
    integer :: length, datatype, in(length), inout(length)
    call check(datatype == MPI_INTEGER, 'the type that an operation gets')
    inout = in * inout
  end subroutine

  subroutine remember_error(comm, code)
    integer :: comm, code
    call check(comm == MPI_COMM_WORLD, 'the communicator that a handler gets')
    call MPI_Error_class(code, handled, ierror)
  end subroutine

  subroutine remember_deletion(comm, key, value, extra_state, code)
    integer :: comm, key, code
    integer(MPI_ADDRESS_KIND) :: value, extra_state
    call check(comm /= MPI_COMM_NULL .and. key /= MPI_KEYVAL_INVALID, 'what a delete callback gets')
    deleted = int(value + extra_state)
    code = MPI_SUCCESS
  end subroutine

  subroutine callbacks()
    integer :: op, product, handler, key, copy
    integer(MPI_ADDRESS_KIND) :: value
    logical :: found
    call MPI_Op_create(multiply, .true., op, ierror)
    call MPI_Allreduce(2, product, 1, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
    call check(product == 2**ranks, 'an operation')
    call MPI_Comm_create_errhandler(remember_error, handler, ierror)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler, ierror)
    call MPI_Send(rank, 1, MPI_INTEGER, ranks, 0, MPI_COMM_WORLD, ierror)
    call check(handled == MPI_ERR_RANK .and. ierror /= MPI_SUCCESS, 'a handler')
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL, ierror)

    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, found, ierror)
    call check(found .and. value >= 32767 .and. value <= huge(0), 'MPI_TAG_UB')
    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, remember_deletion, key, 100_MPI_ADDRESS_KIND, ierror)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, key, 23_MPI_ADDRESS_KIND, ierror)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierror)
    call MPI_Comm_get_attr(copy, key, value, found, ierror)
    call MPI_Comm_free(copy, ierror)
    call check(found .and. value == 23 .and. deleted == 123, 'an attribute')
  end subroutine

  subroutine graphs()
    integer :: ring, sources(1), destinations(1), weights(2), in, out
    logical :: weighted
    sources = mod(rank + ranks - 1, ranks)
    destinations = mod(rank + 1, ranks)
    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, sources, [5], 1, destinations, [5], MPI_INFO_NULL, &
                                        .false., ring, ierror)
    call MPI_Dist_graph_neighbors_count(ring, in, out, weighted, ierror)
    call MPI_Dist_graph_neighbors(ring, 1, sources, weights(1:1), 1, destinations, weights(2:2), ierror)
    call check(weighted .and. all(weights == 5), 'the weights of a graph')
    call MPI_Neighbor_alltoallw(rank, [1], [0_MPI_ADDRESS_KIND], [MPI_INTEGER], in, [1], [0_MPI_ADDRESS_KIND], &
                                [MPI_INTEGER], ring, ierror)
    call check(in == sources(1), 'MPI_Neighbor_alltoallw')
  end subroutine

  subroutine windows()
    integer :: window, memory(3)
    integer(MPI_ADDRESS_KIND) :: bytes, unit
    logical :: found
    call MPI_Win_create(memory, 12_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window, ierror)
    call MPI_Win_get_attr(window, MPI_WIN_SIZE, bytes, found, ierror)
    call MPI_Win_get_attr(window, MPI_WIN_DISP_UNIT, unit, found, ierror)
    call MPI_Win_free(window, ierror)
    call check(bytes == 12 .and. unit == 4, 'the attributes of a window')
  end subroutine

  ! The child is this program again, and reports its arguments.
  subroutine spawn()
    character(256) :: program
    character(8) :: arguments(3), reported(2)
    integer :: child
    arguments = [character(8) :: ' first', 'se cond', '']
    call get_command_argument(0, program)
    call MPI_Comm_spawn(program, arguments, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, child, MPI_ERRCODES_IGNORE, ierror)
    call MPI_Bcast(reported, 16, MPI_CHARACTER, 0, child, ierror)
    call MPI_Comm_disconnect(child, ierror)
    call check(reported(1) == 'first' .and. reported(2) == 'se cond', 'the arguments of a child')
  end subroutine

  subroutine report_arguments(parent)
    integer :: parent
    character(8) :: arguments(2)
    call check(command_argument_count() == 2, 'the number of arguments')
    call get_command_argument(1, arguments(1))
    call get_command_argument(2, arguments(2))
    call MPI_Bcast(arguments, 16, MPI_CHARACTER, MPI_ROOT, parent, ierror)
    call MPI_Comm_disconnect(parent, ierror)
  end subroutine
end module

program portable
  use checks
  implicit none
  character(MPI_MAX_LIBRARY_VERSION_STRING) :: version
  integer :: parent, length
  double precision :: start
  call MPI_Init(ierror)
  start = MPI_Wtime()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  call MPI_Comm_get_parent(parent, ierror)
  if (parent /= MPI_COMM_NULL) then
    call report_arguments(parent)
  else
    call buffers_of_several_types()
    call requests_and_statuses()
    call buffers_that_later_calls_touch()
    call arrays_of_types()
    call strings()
    call callbacks()
    call graphs()
    call windows()
    call spawn()
    call check(MPI_Wtime() > start, 'the clock')
    call MPI_Get_library_version(version, length, ierror)
    if (rank == 0) print '(i0, 2a)', ranks, ' ranks on ', version(1:4)
  end if
  call MPI_Finalize(ierror)
end program
