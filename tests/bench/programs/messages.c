// Messages between ranks 0 and 1; see benchmark.h.
#include "benchmark.h"

enum { window = 64, data_tag = 1, reply_tag = 2 };

static MPI_Datatype strided;  // every other double

static void round_trip(int count, MPI_Datatype type) {
  if (rank == 0) {
    MPI_Send(sent, count, type, 1, data_tag, MPI_COMM_WORLD);
    MPI_Recv(received, count, type, 1, data_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else if (rank == 1) {
    MPI_Recv(received, count, type, 0, data_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(sent, count, type, 0, data_tag, MPI_COMM_WORLD);
  }
}

static void pingpong(void) { round_trip(bytes, MPI_BYTE); }
static bool verify_pingpong(void) { return rank > 1 || holds(0, 1 - rank, 0, bytes); }
static double one_way_microseconds(double seconds) { return microseconds(seconds) / 2; }

static void prepare_vector(void) {
  make_buffers(2 * (size_t)bytes, 2 * (size_t)bytes);
  MPI_Type_vector(bytes / (int)sizeof(double), 1, 2, MPI_DOUBLE, &strided);
  MPI_Type_commit(&strided);
}

static void vector(void) { round_trip(1, strided); }
static void finish_vector(void) { MPI_Type_free(&strided); }

static bool verify_vector(void) {
  for (size_t at = 0; rank < 2 && at < 2 * (size_t)bytes; at += 2 * sizeof(double)) {
    if (!holds(at, 1 - rank, at, sizeof(double)) || received[at + sizeof(double)] != 0) return false;
  }
  return true;
}

static void prepare_stream(void) { make_buffers(bytes, (size_t)window * bytes); }

// A window of messages in flight, each into its own buffer, then one empty reply.
static void stream(void) {
  MPI_Request requests[window];
  MPI_Status statuses[window];
  if (rank == 0) {
    for (int i = 0; i < window; i++) MPI_Isend(sent, bytes, MPI_BYTE, 1, data_tag, MPI_COMM_WORLD, &requests[i]);
    MPI_Waitall(window, requests, statuses);
    MPI_Recv(NULL, 0, MPI_BYTE, 1, reply_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else if (rank == 1) {
    for (int i = 0; i < window; i++) {
      MPI_Irecv(received + ((size_t)i * bytes), bytes, MPI_BYTE, 0, data_tag, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Waitall(window, requests, statuses);
    MPI_Send(NULL, 0, MPI_BYTE, 0, reply_tag, MPI_COMM_WORLD);
  }
}

static bool verify_stream(void) {
  for (size_t i = 0; rank == 1 && i < window; i++) {
    if (!holds(i * bytes, 0, 0, bytes)) return false;
  }
  return true;
}

static double gigabytes_per_second(double seconds) { return (double)window * bytes / seconds / 1e9; }
static double millions_per_second(double seconds) { return window / seconds / 1e6; }

static const struct Test tests[] = {
    {"pingpong", make_plain_buffers, pingpong, verify_pingpong, one_way_microseconds},
    {"vector", prepare_vector, vector, verify_vector, one_way_microseconds, finish_vector},
    {"bandwidth", prepare_stream, stream, verify_stream, gigabytes_per_second},
    {"rate", prepare_stream, stream, verify_stream, millions_per_second},
    {NULL},
};

int main(int argc, char** argv) { return run_benchmark(tests, argc, argv); }
