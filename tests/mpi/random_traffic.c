// All ranks send each other seeded random messages: sizes around every switch of protocol, with and without gaps,
// received early and late. Each must arrive whole and in order.
//
// ranks: 1 2 15 4
#include <stdint.h>

#include "check.h"

enum { rounds = 12, burst = 12, max_ranks = 16 };

typedef struct {
  int bytes;
  int send_with_gaps, receive_with_gaps, synchronous, receive_early;
} Plan;

static uint64_t scramble(uint64_t x) {
  x = (x ^ x >> 31) * 0x9e3779b97f4a7c15;
  return (x ^ x >> 29) * 0xbf58476d1ce4e5b9 >> 16;
}

static uint64_t seed_of(int round, int from, int to, int index) {
  return scramble(1 + (((uint64_t)round * max_ranks + from) * max_ranks + to) * burst + index);
}

static Plan plan_for(uint64_t seed, int size) {
  static const int edges[] = {0, 32, 32, 64, 2048, 4096, 16384, 32768, 65536, 65600, 1 << 20};
  const int edge = edges[seed % (sizeof edges / sizeof *edges - (size > 4 ? 2 : 0))];
  const int bytes = edge + (int)(seed / 64 % 5) - 2;
  return (Plan){bytes < 0 ? 0 : bytes, seed >> 10 & 1, seed >> 11 & 1, (seed >> 12 & 7) == 0, seed >> 15 & 1};
}

static unsigned char byte_at(uint64_t seed, int index) { return (unsigned char)(seed + index + index / 251); }

int main(void) {
  MPI_Init(NULL, NULL);
  const int size = size_of(MPI_COMM_WORLD), rank = rank_in(MPI_COMM_WORLD);
  CHECK(size <= max_ranks);
  MPI_Datatype spaced;
  MPI_Type_create_resized(MPI_BYTE, 0, 2, &spaced);
  MPI_Type_commit(&spaced);

  for (int round = 0; round < rounds; ++round) {
    unsigned char *out[max_ranks * burst], *in[max_ranks * burst];
    MPI_Request sends[max_ranks * burst], receives[max_ranks * burst];
    MPI_Status statuses[max_ranks * burst];
    for (int late = 0; late < 2; ++late) {
      for (int i = 0; i < size * burst; ++i) {
        const Plan plan = plan_for(seed_of(round, i % size, rank, i / size), size);
        if (plan.receive_early == late) continue;
        in[i] = calloc(2 * (size_t)plan.bytes + 2, 1);  // the tag tells early from late, so each kind keeps its order
        MPI_Irecv(in[i], plan.bytes + 1, plan.receive_with_gaps ? spaced : MPI_BYTE, i % size, plan.receive_early,
                  MPI_COMM_WORLD, &receives[i]);
      }
      for (int i = 0; !late && i < size * burst; ++i) {
        const uint64_t seed = seed_of(round, rank, i % size, i / size);
        const Plan plan = plan_for(seed, size);
        int found = 0;
        out[i] = calloc(2 * (size_t)plan.bytes + 1, 1);
        for (int at = 0; at < plan.bytes; ++at) out[i][at << plan.send_with_gaps] = byte_at(seed, at);
        (plan.synchronous ? MPI_Issend : MPI_Isend)(out[i], plan.bytes, plan.send_with_gaps ? spaced : MPI_BYTE,
                                                    i % size, plan.receive_early, MPI_COMM_WORLD, &sends[i]);
        if (seed % 3 == 0) MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
      }
    }
    MPI_Waitall(size * burst, receives, statuses);
    MPI_Waitall(size * burst, sends, MPI_STATUSES_IGNORE);

    for (int i = 0; i < size * burst; ++i) {
      const uint64_t seed = seed_of(round, i % size, rank, i / size);
      const Plan plan = plan_for(seed, size);
      int bytes = -1, wrong = 0;
      MPI_Get_count(&statuses[i], MPI_BYTE, &bytes);
      CHECK_EQUAL(bytes, plan.bytes);
      for (int at = 0; at < bytes; ++at) wrong += in[i][at << plan.receive_with_gaps] != byte_at(seed, at);
      for (int at = 0; plan.receive_with_gaps && at < bytes; ++at) wrong += in[i][2 * at + 1] != 0;
      CHECK_EQUAL(wrong, 0);
      CHECK_EQUAL(in[i][bytes << plan.receive_with_gaps], 0);
      free(in[i]);
      free(out[i]);
    }
  }
  MPI_Type_free(&spaced);
  return MPI_Finalize();
}
