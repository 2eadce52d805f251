// Collectives on all ranks; see benchmark.h.
#include "benchmark.h"

// Fewer bytes than a double has are summed one by one.
static int doubles(void) { return bytes / (int)sizeof(double); }
static int items(void) { return doubles() > 0 ? doubles() : bytes; }
static MPI_Datatype item_type(void) { return doubles() > 0 ? MPI_DOUBLE : MPI_UNSIGNED_CHAR; }

static void prepare_sum(void) {
  make_plain_buffers();
  for (int i = 0; i < doubles(); i++) ((double*)sent)[i] = i + rank;
}

static void allreduce(void) { MPI_Allreduce(sent, received, items(), item_type(), MPI_SUM, MPI_COMM_WORLD); }

static void iallreduce(void) {
  MPI_Request request;
  MPI_Iallreduce(sent, received, items(), item_type(), MPI_SUM, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static bool verify_sum(void) {
  for (int i = 0; doubles() == 0 && i < bytes; i++) {
    unsigned char sum = 0;
    for (int sender = 0; sender < size; sender++) sum += pattern(sender, i);
    if (received[i] != sum) return false;
  }
  for (int i = 0; i < doubles(); i++) {
    if (((const double*)received)[i] != ((double)i * size) + (size * (size - 1.0) / 2)) return false;
  }
  return true;
}

static void bcast(void) { MPI_Bcast(rank == 0 ? sent : received, bytes, MPI_BYTE, 0, MPI_COMM_WORLD); }
static bool verify_bcast(void) { return rank == 0 || holds(0, 0, 0, bytes); }

static void prepare_allgather(void) { make_buffers(bytes, (size_t)size * bytes); }
static void allgather(void) { MPI_Allgather(sent, bytes, MPI_BYTE, received, bytes, MPI_BYTE, MPI_COMM_WORLD); }

static bool verify_allgather(void) {
  for (int sender = 0; sender < size; sender++) {
    if (!holds((size_t)sender * bytes, sender, 0, bytes)) return false;
  }
  return true;
}

static void prepare_alltoall(void) { make_buffers((size_t)size * bytes, (size_t)size * bytes); }
static void alltoall(void) { MPI_Alltoall(sent, bytes, MPI_BYTE, received, bytes, MPI_BYTE, MPI_COMM_WORLD); }

static bool verify_alltoall(void) {
  for (int sender = 0; sender < size; sender++) {
    if (!holds((size_t)sender * bytes, sender, (size_t)rank * bytes, bytes)) return false;
  }
  return true;
}

static void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }
static bool moves_no_data(void) { return bytes == 0; }

static const struct Test tests[] = {
    {"allreduce", prepare_sum, allreduce, verify_sum, microseconds},
    {"iallreduce", prepare_sum, iallreduce, verify_sum, microseconds},
    {"bcast", make_plain_buffers, bcast, verify_bcast, microseconds},
    {"allgather", prepare_allgather, allgather, verify_allgather, microseconds},
    {"alltoall", prepare_alltoall, alltoall, verify_alltoall, microseconds},
    {"barrier", make_plain_buffers, barrier, moves_no_data, microseconds},
    {NULL},
};

int main(int argc, char** argv) { return run_benchmark(tests, argc, argv); }
