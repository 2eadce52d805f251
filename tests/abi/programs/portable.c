// Touches everything in which the ABIs differ. It is built against each MPI's own header, and runs on our library.
#include "../../mpi/check.h"

static int rank, size;

static void ranks_tags_and_statuses(void) {
  double values[3] = {1, 2, 3}, received[4];
  MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Status statuses[3];
  MPI_Irecv(received, 4, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(values, 3, MPI_DOUBLE, (rank + 1) % size, 7, MPI_COMM_WORLD, &requests[0]);
  CHECK_SUCCESS(MPI_Waitall(3, requests, statuses));
  int count = 0;
  MPI_Get_count(&statuses[1], MPI_DOUBLE, &count);
  CHECK(count == 3 && statuses[1].MPI_TAG == 7 && statuses[1].MPI_SOURCE == (rank + size - 1) % size);
  CHECK(requests[0] == MPI_REQUEST_NULL && statuses[2].MPI_SOURCE == MPI_ANY_SOURCE &&
        statuses[2].MPI_TAG == MPI_ANY_TAG);

  MPI_Message message;
  MPI_Mprobe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &message, statuses);
  CHECK(message == MPI_MESSAGE_NO_PROC && statuses[0].MPI_SOURCE == MPI_PROC_NULL);
  CHECK_SUCCESS(MPI_Mrecv(received, 1, MPI_DOUBLE, &message, MPI_STATUS_IGNORE));
  CHECK(message == MPI_MESSAGE_NULL);

  int cancelled = 0;
  MPI_Irecv(received, 1, MPI_DOUBLE, 0, 99, MPI_COMM_WORLD, requests);
  MPI_Cancel(requests);
  MPI_Wait(requests, statuses);
  MPI_Test_cancelled(statuses, &cancelled);
  CHECK(cancelled);
}

static void add_pairs(void* in, void* inout, int* length, MPI_Datatype* type) {
  CHECK(*type == MPI_2INT);
  for (int i = 0; i < 2 * *length; i++) ((int*)inout)[i] += ((int*)in)[i];
}

static void reductions(void) {
  struct {
    float value;
    int rank;
  } best = {(float)rank, rank};
  MPI_Allreduce(MPI_IN_PLACE, &best, 1, MPI_FLOAT_INT, MPI_MAXLOC, MPI_COMM_WORLD);
  CHECK_EQUAL(best.rank, size - 1);
  MPI_Op op;
  int pair[2] = {1, 2};
  MPI_Op_create(add_pairs, 1, &op);
  MPI_Allreduce(MPI_IN_PLACE, pair, 1, MPI_2INT, op, MPI_COMM_WORLD);
  MPI_Op_free(&op);
  CHECK(pair[1] == 2 * size && op == MPI_OP_NULL);
}

static void datatypes(void) {
  const int sizes[] = {4, 6}, part[] = {2, 3}, starts[] = {1, 1};
  MPI_Datatype type, element;
  MPI_Type_create_subarray(2, sizes, part, starts, MPI_ORDER_FORTRAN, MPI_INT, &type);
  int integers[8], counts[3], combiner = 0;
  MPI_Aint lower = 0, extent = 0;
  MPI_Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &combiner);
  MPI_Type_get_contents(type, 8, 0, 1, integers, &lower, &element);
  CHECK(combiner == MPI_COMBINER_SUBARRAY && integers[7] == MPI_ORDER_FORTRAN && element == MPI_INT);
  MPI_Type_get_true_extent(type, &lower, &extent);
  CHECK_EQUAL(lower, 5 * sizeof(int));
  CHECK(MPI_Type_f2c(MPI_Type_c2f(type)) == type);
  MPI_Type_free(&type);
  CHECK(type == MPI_DATATYPE_NULL);
}

static void attributes_and_topologies(void) {
  int kept, dropped, found = 0, *value = NULL;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &value, &found);
  CHECK(found && *value >= 32767);
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &kept, NULL);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &dropped, NULL);
  MPI_Comm ring, copy;
  const int left = (rank + size - 1) % size, right = (rank + 1) % size;
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &left, MPI_UNWEIGHTED, 1, &right, MPI_UNWEIGHTED, MPI_INFO_NULL, 0,
                                 &ring);
  MPI_Comm_set_attr(ring, kept, &rank);
  MPI_Comm_set_attr(ring, dropped, &rank);
  MPI_Comm_dup(ring, &copy);
  MPI_Comm_get_attr(copy, kept, &value, &found);
  CHECK(found && value == &rank);
  MPI_Comm_get_attr(copy, dropped, &value, &found);
  CHECK(!found);
  int topology = 0, comparison = 0, in = 0, out = 0, weighted = 1;
  MPI_Topo_test(copy, &topology);
  MPI_Comm_compare(copy, ring, &comparison);
  MPI_Dist_graph_neighbors_count(copy, &in, &out, &weighted);
  CHECK(topology == MPI_DIST_GRAPH && comparison == MPI_CONGRUENT && !weighted);
  MPI_Comm_free(&copy);
  MPI_Comm_free(&ring);
  MPI_Comm_free_keyval(&kept);
  CHECK(copy == MPI_COMM_NULL && kept == MPI_KEYVAL_INVALID);
}

static int handled;
static void remember_error(MPI_Comm* comm, int* code, ...) {
  CHECK(*comm == MPI_COMM_WORLD);
  MPI_Error_class(*code, &handled);
}

static void errors(void) {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(remember_error, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  CHECK_ERROR(MPI_Send(&rank, 1, MPI_INT, size, 0, MPI_COMM_WORLD), MPI_ERR_RANK);
  CHECK_EQUAL(handled, MPI_ERR_RANK);
  CHECK_ERROR(MPI_Bcast(&rank, 1, MPI_INT, size, MPI_COMM_WORLD), MPI_ERR_ROOT);
  CHECK_ERROR(MPI_Send(&rank, 1, MPI_INT, 0, -2, MPI_COMM_WORLD), MPI_ERR_TAG);
  int own_class = 0;
  MPI_Add_error_class(&own_class);
  MPI_Comm_call_errhandler(MPI_COMM_WORLD, own_class);
  CHECK(own_class > MPI_ERR_LASTCODE && handled == own_class);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler_free(&handler);
}

static void windows_and_files(void) {
  MPI_Win window;
  int *memory = NULL, *flavor = NULL, found = 0;
  MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
  MPI_Win_get_attr(window, MPI_WIN_CREATE_FLAVOR, &flavor, &found);
  CHECK(found && *flavor == MPI_WIN_FLAVOR_ALLOCATE);
  MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
  MPI_Put(&rank, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, window);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  CHECK_EQUAL(*memory, (rank + size - 1) % size);
  MPI_Win_free(&window);

  MPI_File file;
  MPI_Offset position = 0;
  CHECK_ERROR(MPI_File_open(MPI_COMM_WORLD, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &file), MPI_ERR_NO_SUCH_FILE);
  const int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
  CHECK_SUCCESS(MPI_File_open(MPI_COMM_WORLD, "portable.data", mode, MPI_INFO_NULL, &file));
  CHECK(MPI_File_f2c(MPI_File_c2f(file)) == file);
  MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_File_seek(file, 0, MPI_SEEK_END);
  MPI_File_get_position(file, &position);
  CHECK_EQUAL(position, size * sizeof(int));
  MPI_File_close(&file);
  CHECK(window == MPI_WIN_NULL && file == MPI_FILE_NULL);
}

#ifndef MPID
static void removed_functions(void) {
  int lengths[] = {1, 1};
  MPI_Aint displacements[] = {8, 24}, lower = 0, upper = 0, extent = 0;
  MPI_Datatype types[] = {MPI_DOUBLE, MPI_DOUBLE}, made[3];
  MPI_Type_struct(2, lengths, displacements, types, &made[0]);
  MPI_Type_hindexed(2, lengths, displacements, MPI_DOUBLE, &made[1]);
  MPI_Type_hvector(2, 1, 16, MPI_DOUBLE, &made[2]);
  for (int i = 0; i < 3; i++) {
    MPI_Type_lb(made[i], &lower);
    MPI_Type_ub(made[i], &upper);
    MPI_Type_extent(made[i], &extent);
    CHECK(extent == 24 && lower == (i < 2 ? 8 : 0) && upper == lower + 24);
  }
  MPI_Address(lengths, &lower);
  CHECK(lower == (MPI_Aint)lengths);
  MPI_Errhandler handler, current;
  MPI_Errhandler_create(remember_error, &handler);
  MPI_Errhandler_set(MPI_COMM_SELF, handler);
  MPI_Errhandler_get(MPI_COMM_SELF, &current);
  CHECK(current == handler);
}
#endif

int main(int argc, char** argv) {
  int provided = 0, length = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
  CHECK(provided == MPI_THREAD_SERIALIZED || provided == MPI_THREAD_MULTIPLE);
  rank = rank_in(MPI_COMM_WORLD);
  size = size_of(MPI_COMM_WORLD);
  ranks_tags_and_statuses();
  reductions();
  datatypes();
  attributes_and_topologies();
  errors();
  windows_and_files();
#ifndef MPID
  removed_functions();
#endif
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  MPI_Get_library_version(version, &length);
  if (rank == 0) printf("%d ranks on %.4s\n", size, version);
  return MPI_Finalize();
}
