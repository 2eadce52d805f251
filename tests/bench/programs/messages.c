// Messages between ranks 0 and 1; see benchmark.h.
#include "benchmark.h"

enum { data_tag = 1, reply_tag = 2, first_waiting_tag = 3, waiting_count = 10000 };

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

// As in most programs, and unlike in pingpong, a rank sends data that was just written: the message it last received.
static void echo(void) {
  if (rank == 1) MPI_Recv(received, bytes, MPI_BYTE, 0, data_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank < 2) MPI_Send(rank == 0 ? sent : received, bytes, MPI_BYTE, 1 - rank, data_tag, MPI_COMM_WORLD);
  if (rank == 0) MPI_Recv(sent, bytes, MPI_BYTE, 1, data_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
static bool verify_echo(void) { return rank != 1 || holds(0, 0, 0, bytes); }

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

static void prepare_stream(void) { make_buffers(bytes, (size_t)window_size() * bytes); }

// A window of messages in flight, each into its own buffer, then one empty reply.
static void stream(void) {
  const int window = window_size();
  MPI_Request requests[max_window];
  MPI_Status statuses[max_window];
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
  for (size_t i = 0; rank == 1 && i < (size_t)window_size(); i++) {
    if (!holds(i * bytes, 0, 0, bytes)) return false;
  }
  return true;
}

static MPI_Request waiting[waiting_count];
static MPI_Status waiting_statuses[waiting_count];

static void prepare_waiting(void) { make_buffers((size_t)waiting_count * bytes, (size_t)waiting_count * bytes); }
static bool verify_waiting(void) { return rank != 1 || holds(0, 0, 0, (size_t)waiting_count * bytes); }

static void start_transfers(bool reversed) {
  for (int i = 0; rank < 2 && i < waiting_count; i++) {
    const int index = reversed ? waiting_count - 1 - i : i;
    const size_t at = (size_t)index * bytes;
    if (rank == 0) MPI_Isend(sent + at, bytes, MPI_BYTE, 1, first_waiting_tag + index, MPI_COMM_WORLD, &waiting[i]);
    if (rank == 1) MPI_Irecv(received + at, bytes, MPI_BYTE, 0, first_waiting_tag + index, MPI_COMM_WORLD, &waiting[i]);
  }
}

// One rank starts all its transfers, and only then the other starts its own, in the reverse order.
static void match_in_reverse(int first_rank) {
  if (rank == first_rank) start_transfers(false);
  round_trip(0, MPI_BYTE);
  if (rank != first_rank) start_transfers(true);
  if (rank < 2) MPI_Waitall(waiting_count, waiting, waiting_statuses);
}

static void posted(void) { match_in_reverse(1); }
static void unexpected(void) { match_in_reverse(0); }

static const struct Test tests[] = {
    {"pingpong", make_plain_buffers, pingpong, verify_pingpong, one_way_microseconds},
    {"echo", make_plain_buffers, echo, verify_echo, one_way_microseconds},
    {"vector", prepare_vector, vector, verify_vector, one_way_microseconds, finish_vector},
    {"bandwidth", prepare_stream, stream, verify_stream, window_gigabytes_per_second},
    {"rate", prepare_stream, stream, verify_stream, window_millions_per_second},
    {"posted", prepare_waiting, posted, verify_waiting, microseconds},
    {"unexpected", prepare_waiting, unexpected, verify_waiting, microseconds},
    {NULL},
};

int main(int argc, char** argv) { return run_benchmark(tests, argc, argv); }
