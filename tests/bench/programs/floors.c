// What the machine does with no MPI in the way; see benchmark.h. MPI only starts the ranks and the batches.
#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/socket.h>

#include "benchmark.h"

enum { piece_bytes = 16 << 10, ring_pieces = 16 };

// A short piece shares the cache line of its number.
struct Piece {
  _Alignas(128) atomic_long number;
  unsigned char short_data[56];
  unsigned char data[piece_bytes];
};

static struct Piece* rings;  // one for each direction
static long pieces_sent, pieces_received;

static void map_rings(void) {
  require(bytes <= piece_bytes * ring_pieces, "the message does not fit the ring");
  make_plain_buffers();
  rings = map_shared(sizeof *rings * 2 * ring_pieces);
  pieces_sent = pieces_received = 0;
}

static void unmap_rings(void) { munmap(rings, sizeof *rings * 2 * ring_pieces); }
static struct Piece* piece_of(int sender, long number) {
  return &rings[((long)sender * ring_pieces) + (number % ring_pieces)];
}
static unsigned char* data_of(struct Piece* piece) {
  return (size_t)bytes <= sizeof piece->short_data ? piece->short_data : piece->data;
}

static void copy_in(void) {
  for (size_t at = 0; at == 0 || at < (size_t)bytes; at += piece_bytes) {
    struct Piece* piece = piece_of(rank, ++pieces_sent);
    memcpy(data_of(piece), sent + at, at_most(piece_bytes, bytes - at));
    atomic_store_explicit(&piece->number, pieces_sent, memory_order_release);
  }
}

static void copy_out(void) {
  for (size_t at = 0; at == 0 || at < (size_t)bytes; at += piece_bytes) {
    struct Piece* piece = piece_of(1 - rank, ++pieces_received);
    while (atomic_load(&piece->number) != pieces_received) {
    }
    memcpy(received + at, data_of(piece), at_most(piece_bytes, bytes - at));
  }
}

static void ring_pingpong(void) {
  if (rank == 0) copy_in();
  copy_out();
  if (rank == 1) copy_in();
}

static void ring_exchange(void) {
  copy_in();
  copy_out();
}

static bool has_others_data(void) { return holds(0, 1 - rank, 0, bytes); }

static void prepare_window(void) { make_buffers(bytes, (size_t)window_size() * bytes); }
static bool has_first_ranks_data(void) { return rank == 0 || holds((size_t)(window_size() - 1) * bytes, 0, 0, bytes); }
static bool has_own_data(void) { return rank == 1 || holds(0, 0, 0, bytes); }

static void copy_window(void) {
  for (size_t i = 0; rank == 0 && i < (size_t)window_size(); i++) memcpy(received + (i * bytes), sent, bytes);
}

static int connection;

static void connect_ranks(void) {
  prepare_window();
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  struct sockaddr* generic = (struct sockaddr*)&address;
  socklen_t length = sizeof address;
  const int own = socket(AF_INET, SOCK_STREAM, 0);
  require(own >= 0, "no socket");
  require(rank == 1 || (!bind(own, generic, length) && !listen(own, 1) && !getsockname(own, generic, &length)),
          "cannot listen");
  MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, MPI_COMM_WORLD);
  require(rank == 0 || !connect(own, generic, length), "cannot connect");
  connection = rank == 0 ? accept(own, NULL, NULL) : dup(own);
  close(own);
  const int on = 1;
  require(connection >= 0 && !setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "no connection");
}

static void disconnect_ranks(void) { close(connection); }
static void put(size_t length) { require(send(connection, sent, length, 0) == (ssize_t)length, "cannot send"); }

static void get(unsigned char* into, size_t length) {
  for (size_t done = 0; done < length;) {
    const ssize_t count = recv(connection, into + done, length - done, MSG_DONTWAIT);
    require(count > 0 || (count < 0 && errno == EAGAIN), "cannot receive");
    done += count > 0 ? count : 0;
  }
}

static void socket_pingpong(void) {
  if (rank == 0) put(bytes);
  get(received, bytes);
  if (rank == 1) put(bytes);
}

static void socket_stream(void) {
  for (int i = 0; rank == 0 && i < window_size(); i++) put(bytes);
  get(received, rank == 1 ? (size_t)window_size() * bytes : 1);
  if (rank == 1) put(1);
}

static atomic_long* arrivals;
static long awaited;

static void map_counter(void) {
  make_plain_buffers();
  arrivals = map_shared(sizeof *arrivals);
  awaited = 0;
}

static void unmap_counter(void) { munmap(arrivals, sizeof *arrivals); }
static bool all_arrived(void) { return atomic_load(arrivals) >= awaited; }

static void yield_barrier(void) {
  awaited += size;
  atomic_fetch_add(arrivals, 1);
  while (!all_arrived()) sched_yield();
}

static const struct Test tests[] = {
    {"ring_pingpong", map_rings, ring_pingpong, has_others_data, one_way_microseconds, unmap_rings},
    {"ring_exchange", map_rings, ring_exchange, has_others_data, microseconds, unmap_rings},
    {"memcpy", prepare_window, copy_window, has_own_data, window_gigabytes_per_second},
    {"socket_pingpong", connect_ranks, socket_pingpong, has_others_data, one_way_microseconds, disconnect_ranks},
    {"socket_bandwidth", connect_ranks, socket_stream, has_first_ranks_data, window_gigabytes_per_second,
     disconnect_ranks},
    {"socket_rate", connect_ranks, socket_stream, has_first_ranks_data, window_millions_per_second, disconnect_ranks},
    {"yield_barrier", map_counter, yield_barrier, all_arrived, microseconds, unmap_counter},
    {NULL},
};

int main(int argc, char** argv) { return run_benchmark(tests, argc, argv); }
