// Accesses of every kind and size, on windows of every flavour, in every kind of epoch.
//
// ranks: 1 2 5
#include "check.h"

enum { words = 40000, max_ranks = 16 };
enum Flavor { created, allocated, dynamic, shared, flavors };
enum Epoch { by_fence, by_post, by_lock, by_lock_all, epochs };

static int rank;
static int size;
static int left;
static int right;

static MPI_Comm comm;
static MPI_Win window;
static long* exposed;
static MPI_Aint starts[max_ranks];  // displacements count bytes
static long sent[words];
static long fetched[words];

static MPI_Aint word_at(int target, int word) { return starts[target] + (word * (MPI_Aint)sizeof(long)); }
static long value_of(int owner, int word) { return (owner * 1000000L) + word; }

static void open_window(enum Flavor flavor) {
  static long own_memory[words];
  MPI_Aint start = 0;
  if (flavor == shared) {
    CHECK_SUCCESS(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm));
  } else {
    CHECK_SUCCESS(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  }
  rank = rank_in(comm);
  size = size_of(comm);
  left = (rank + size - 1) % size;
  right = (rank + 1) % size;
  exposed = own_memory;
  if (flavor == created) CHECK_SUCCESS(MPI_Win_create(exposed, sizeof own_memory, 1, MPI_INFO_NULL, comm, &window));
  if (flavor == allocated) {
    CHECK_SUCCESS(MPI_Win_allocate(sizeof own_memory, 1, MPI_INFO_NULL, comm, (void*)&exposed, &window));
  }
  if (flavor == shared) {
    CHECK_SUCCESS(MPI_Win_allocate_shared(sizeof own_memory, 1, MPI_INFO_NULL, comm, (void*)&exposed, &window));
  }
  if (flavor == dynamic) {
    CHECK_SUCCESS(MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window));
    CHECK_SUCCESS(MPI_Win_attach(window, exposed, sizeof own_memory));
    CHECK_SUCCESS(MPI_Get_address(exposed, &start));
  }
  CHECK_SUCCESS(MPI_Allgather(&start, 1, MPI_AINT, starts, 1, MPI_AINT, comm));
}

static void close_window(void) {
  CHECK_SUCCESS(MPI_Win_free(&window));
  CHECK(window == MPI_WIN_NULL);
  CHECK_SUCCESS(MPI_Comm_free(&comm));
}

static void meet(void) {
  CHECK_SUCCESS(MPI_Win_sync(window));
  CHECK_SUCCESS(MPI_Barrier(comm));
  CHECK_SUCCESS(MPI_Win_sync(window));
}

static void reset(void) {
  meet();
  for (int word = 0; word < words; ++word) {
    exposed[word] = value_of(rank, word);
    sent[word] = -value_of(rank, word);
    fetched[word] = 0;
  }
  meet();
}

static MPI_Group group_of(int member) {
  MPI_Group all;
  MPI_Group one;
  CHECK_SUCCESS(MPI_Win_get_group(window, &all));
  CHECK_SUCCESS(MPI_Group_incl(all, 1, &member, &one));
  CHECK_SUCCESS(MPI_Group_free(&all));
  return one;
}

// For accesses to the rank on the right.
static void begin(enum Epoch epoch) {
  if (epoch == by_fence) CHECK_SUCCESS(MPI_Win_fence(MPI_MODE_NOPRECEDE, window));
  if (epoch == by_lock) CHECK_SUCCESS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, window));
  if (epoch == by_lock_all) CHECK_SUCCESS(MPI_Win_lock_all(0, window));
  if (epoch != by_post) return;
  MPI_Group origins = group_of(left);
  MPI_Group targets = group_of(right);
  CHECK_SUCCESS(MPI_Win_post(origins, 0, window));
  CHECK_SUCCESS(MPI_Win_start(targets, 0, window));
  CHECK_SUCCESS(MPI_Group_free(&origins));
  CHECK_SUCCESS(MPI_Group_free(&targets));
}

// Afterwards the accesses from the left have taken effect too.
static void end(enum Epoch epoch) {
  if (epoch == by_fence) CHECK_SUCCESS(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
  if (epoch == by_lock) CHECK_SUCCESS(MPI_Win_unlock(right, window));
  if (epoch == by_lock_all) CHECK_SUCCESS(MPI_Win_unlock_all(window));
  if (epoch == by_lock || epoch == by_lock_all) meet();
  if (epoch != by_post) return;
  CHECK_SUCCESS(MPI_Win_complete(window));
  if (rank % 2 == 0) CHECK_SUCCESS(MPI_Win_wait(window));
  for (int over = rank % 2 == 0; !over;) CHECK_SUCCESS(MPI_Win_test(window, &over));
}

enum Kind { put, get, accumulate, get_accumulate, kinds };
enum Spacing { in_a_row, strided, irregular, spacings };

static int place_of(enum Spacing spacing, int index) {
  if (spacing == in_a_row) return index;
  return spacing == strided ? 2 * index : (3 * index) + (index * index % 7 % 3);
}

// The description of a large irregular type does not fit a packet.
static MPI_Datatype make_type(enum Spacing spacing, int count) {
  static int places[words];
  MPI_Datatype type;
  for (int index = 0; index < count; ++index) places[index] = place_of(spacing, index);
  CHECK_SUCCESS(MPI_Type_create_indexed_block(count, 1, places, MPI_LONG, &type));
  CHECK_SUCCESS(MPI_Type_commit(&type));
  return type;
}

// Each of the four spellings of a call takes its turn.
static void issue(enum Kind kind, MPI_Datatype here, MPI_Datatype there, int may_request, MPI_Request* request) {
  static int turn = 0;
  const int spelling = ++turn / 3 % (may_request ? 4 : 2);
#define ANY_SPELLING(name, requesting, ...)                        \
  CHECK_SUCCESS(spelling == 0   ? name(__VA_ARGS__)                \
                : spelling == 1 ? name##_c(__VA_ARGS__)            \
                : spelling == 2 ? requesting(__VA_ARGS__, request) \
                                : requesting##_c(__VA_ARGS__, request))
  const MPI_Aint at = word_at(right, 1);
  if (kind == put) ANY_SPELLING(MPI_Put, MPI_Rput, sent, 1, here, right, at, 1, there, window);
  if (kind == get) ANY_SPELLING(MPI_Get, MPI_Rget, fetched, 1, here, right, at, 1, there, window);
  if (kind == accumulate) {
    ANY_SPELLING(MPI_Accumulate, MPI_Raccumulate, sent, 1, here, right, at, 1, there, MPI_SUM, window);
  }
  if (kind == get_accumulate) {
    ANY_SPELLING(MPI_Get_accumulate, MPI_Rget_accumulate, sent, 1, here, fetched, 1, here, right, at, 1, there, MPI_SUM,
                 window);
  }
}

static void check_fetched(enum Spacing here, enum Spacing there, int count) {
  for (int index = 0; index < count; ++index) {
    CHECK_EQUAL(fetched[place_of(here, index)], value_of(right, 1 + place_of(there, index)));
  }
}

static void an_access_moves_its_data_and_no_other(enum Epoch epoch, enum Kind kind, enum Spacing there, int count) {
  const enum Spacing here = (there + kind + count) % spacings;
  MPI_Datatype types[2] = {make_type(here, count), make_type(there, count)};
  MPI_Request request = MPI_REQUEST_NULL;
  const int fetches = kind == get || kind == get_accumulate;
  reset();
  begin(epoch);
  issue(kind, types[0], types[1], epoch >= by_lock, &request);
  CHECK_SUCCESS(MPI_Type_free(&types[0]));
  CHECK_SUCCESS(MPI_Type_free(&types[1]));
  if (request != MPI_REQUEST_NULL) {
    CHECK_SUCCESS(MPI_Wait(&request, MPI_STATUS_IGNORE));
    memset(sent, 0, sizeof sent);
    if (fetches) check_fetched(here, there, count);
  }
  end(epoch);
  if (fetches) check_fetched(here, there, count);
  for (int word = 0, index = 0; word < words; ++word) {
    long expected = value_of(rank, word);
    if (kind != get && index < count && word == 1 + place_of(there, index)) {
      expected = (kind == put ? 0 : expected) - value_of(left, place_of(here, index++));
    }
    CHECK_EQUAL(exposed[word], expected);
  }
}

// Every rank adds to the same words, singly and in arrays, and each gets tickets of its own.
static void accumulates_are_atomic(void) {
  enum { turns = 200, array = 1000 };
  const long one = 1;
  long ticket_sum = 0;
  reset();
  for (int word = 0; word < array; ++word) sent[word] = 1;
  CHECK_SUCCESS(MPI_Win_lock_all(0, window));
  for (int turn = 0; turn < turns; ++turn) {
    long ticket = 0;
    long seen = -1;
    CHECK_SUCCESS(MPI_Accumulate(sent, array, MPI_LONG, 0, word_at(0, 2), array, MPI_LONG, MPI_SUM, window));
    CHECK_SUCCESS(MPI_Accumulate(&one, 1, MPI_LONG, 0, word_at(0, 2), 1, MPI_LONG, MPI_SUM, window));
    CHECK_SUCCESS(MPI_Fetch_and_op(&one, &ticket, MPI_LONG, 0, word_at(0, 0), MPI_SUM, window));
    for (long guess = -2; seen != guess;) {
      guess = seen;
      const long next = guess + 1;
      CHECK_SUCCESS(MPI_Compare_and_swap(&next, &guess, &seen, MPI_LONG, 0, word_at(0, 1), window));
      CHECK_SUCCESS(MPI_Win_flush_local(0, window));
    }
    ticket_sum += ticket;
  }
  CHECK_SUCCESS(MPI_Win_unlock_all(window));
  CHECK_SUCCESS(MPI_Allreduce(MPI_IN_PLACE, &ticket_sum, 1, MPI_LONG, MPI_SUM, comm));
  meet();
  const long total = (long)turns * size;
  CHECK_EQUAL(ticket_sum, total * (total - 1) / 2);
  for (int word = 0; rank == 0 && word < 2 + array; ++word) {
    CHECK_EQUAL(exposed[word], word + (word == 2 ? 2 * total : total));
  }
}

// The small ones could overtake the large one.
static void accumulates_keep_their_order(void) {
  const long last = 7;
  long seen[2] = {0, 0};
  reset();
  begin(by_lock_all);
  CHECK_SUCCESS(MPI_Accumulate(sent, words, MPI_LONG, right, word_at(right, 0), words, MPI_LONG, MPI_REPLACE, window));
  CHECK_SUCCESS(MPI_Fetch_and_op(&last, &seen[0], MPI_LONG, right, word_at(right, 9), MPI_REPLACE, window));
  CHECK_SUCCESS(MPI_Fetch_and_op(NULL, &seen[1], MPI_LONG, right, word_at(right, 9), MPI_NO_OP, window));
  CHECK_SUCCESS(MPI_Win_flush_local_all(window));
  CHECK(seen[0] == sent[9] && seen[1] == last);
  end(by_lock_all);
  CHECK_EQUAL(exposed[9], last);
}

// Writers count in two words, one after the other, by get and put. Readers must never see them differ.
static void an_exclusive_lock_excludes_all_others(void) {
  enum { turns = 100 };
  reset();
  for (int turn = 0; turn < 2 * turns; ++turn) {
    const int writing = (turn + rank) % 2;
    long pair[2] = {0, 0};
    CHECK_SUCCESS(MPI_Win_lock(writing ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, window));
    CHECK_SUCCESS(MPI_Get(pair, 2, MPI_LONG, 0, word_at(0, 0), 2, MPI_LONG, window));
    CHECK_SUCCESS(MPI_Win_flush(0, window));
    CHECK_EQUAL(pair[1], pair[0] + 1);
    for (int word = 0; writing && word < 2; ++word) {
      ++pair[word];
      CHECK_SUCCESS(MPI_Put(&pair[word], 1, MPI_LONG, 0, word_at(0, word), 1, MPI_LONG, window));
      CHECK_SUCCESS(MPI_Win_flush_all(window));
    }
    CHECK_SUCCESS(MPI_Win_unlock(0, window));
  }
  meet();
  if (rank == 0) CHECK_EQUAL(exposed[0], turns * size);
}

// Rank 0 receives, then polls under its own lock, and then polls with nothing but MPI_Win_sync.
static void a_passive_target_serves_in_whatever_call_it_is(void) {
  const long mark = -1;
  reset();
  for (int word = 0; rank == 1 && word < 3; ++word) {
    CHECK_SUCCESS(MPI_Win_lock(word < 2 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, window));
    CHECK_SUCCESS(MPI_Put(&mark, 1, MPI_LONG, 0, word_at(0, word), 1, MPI_LONG, window));
    CHECK_SUCCESS(MPI_Win_unlock(0, window));
    if (word == 0) CHECK_SUCCESS(MPI_Send(NULL, 0, MPI_INT, 0, 0, comm));
  }
  if (rank != 0 || size == 1) return;
  CHECK_SUCCESS(MPI_Recv(NULL, 0, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE));
  for (long seen = 0; seen != mark;) {
    CHECK_SUCCESS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window));
    CHECK_EQUAL(exposed[0], mark);
    seen = exposed[1];
    CHECK_SUCCESS(MPI_Win_unlock(0, window));
  }
  CHECK_SUCCESS(MPI_Win_lock_all(MPI_MODE_NOCHECK, window));
  while (exposed[2] != mark) CHECK_SUCCESS(MPI_Win_sync(window));
  CHECK_SUCCESS(MPI_Win_unlock_all(window));
}

// More than an origin may have unconfirmed.
static void a_flood_of_small_puts_arrives(void) {
  reset();
  begin(by_fence);
  for (int word = 0; rank == 0 && word < words; ++word) {
    CHECK_SUCCESS(MPI_Put(&sent[word], 1, MPI_LONG, right, word_at(right, word), 1, MPI_LONG, window));
  }
  end(by_fence);
  for (int word = 0; left == 0 && word < words; ++word) CHECK_EQUAL(exposed[word], -value_of(0, word));
}

int main(int argc, char** argv) {
  const int counts[] = {1, 300, 13000};
  MPI_Init(&argc, &argv);
  CHECK(size_of(MPI_COMM_WORLD) <= max_ranks);
  for (enum Flavor flavor = 0; flavor < flavors; ++flavor) {
    open_window(flavor);
    for (int trial = 0; trial < epochs * kinds * spacings * 3; ++trial) {
      an_access_moves_its_data_and_no_other(trial / (kinds * spacings * 3), trial / (spacings * 3) % kinds,
                                            trial / 3 % spacings, counts[trial % 3]);
    }
    accumulates_are_atomic();
    accumulates_keep_their_order();
    an_exclusive_lock_excludes_all_others();
    a_passive_target_serves_in_whatever_call_it_is();
    if (flavor == created) a_flood_of_small_puts_arrives();
    close_window();
  }
  MPI_Finalize();
}
