// Every call that reads or writes a file, with its large-count twin; and the shared pointer.
//
// ranks: 1 2 5
#include "scratch_files.h"

enum { record = 3, items = 40 * record, skipped = 2 * record };

static int rank;
static int size;
static MPI_File file;
static int data[items];
static MPI_Status status;
static MPI_Request request;
static int turn;

static int value_at(int owner, int item) { return (turn * 100000) + (owner * 1000) + item; }

// Positions the own pointer elsewhere than an explicit offset, so that mixing them up shows.
static void prepare(int by_records, int explicit_offset) {
  if (by_records) {
    view_records(file, record, MPI_INT, "native");
  } else {
    CHECK_SUCCESS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    CHECK_SUCCESS(MPI_File_seek_shared(file, skipped, MPI_SEEK_SET));
  }
  CHECK_SUCCESS(MPI_File_seek(file, by_records && !explicit_offset ? skipped : 1, MPI_SEEK_SET));
  memset(&status, 0, sizeof status);
}

static void check_moved(int by_records, int explicit_offset) {
  MPI_Offset position = -1;
  CHECK_EQUAL(count_in(&status, MPI_INT), items);
  CHECK_SUCCESS(MPI_File_get_position(file, &position));
  CHECK_EQUAL(position, by_records && !explicit_offset ? skipped + items : 1);
  settle(file);
  CHECK_SUCCESS(MPI_File_get_position_shared(file, &position));
  CHECK_EQUAL(position, by_records ? 0 : skipped + (size * items));
}

enum Placement { at_offset, at_pointer, in_rank_order, in_any_order };

static void begin_write(enum Placement placement) {
  ++turn;
  for (int i = 0; i < items; ++i) data[i] = value_at(rank, i);
  prepare(placement <= at_pointer, placement == at_offset);
}

// Looks at the whole file as it lies.
static void end_write(enum Placement placement) {
  check_moved(placement <= at_pointer, placement == at_offset);
  view_bytes(file);
  static int all[5 * items];
  const MPI_Offset start = 4L * skipped * (placement <= at_pointer ? size : 1);
  CHECK_SUCCESS(MPI_File_read_at(file, start, all, size * items, MPI_INT, MPI_STATUS_IGNORE));
  int seen = 0;
  for (int i = 0; i < size * items; ++i) {
    const int owner = placement <= at_pointer      ? i / record % size
                      : placement == in_rank_order ? i / items
                                                   : all[i - (i % items)] / 1000 % 100;
    CHECK_EQUAL(all[i],
                value_at(owner, placement <= at_pointer ? (i / record / size * record) + (i % record) : i % items));
    seen |= 1 << owner;
  }
  CHECK_EQUAL(seen, (1 << size) - 1);
  memset(data, 0, sizeof data);
  prepare(placement <= at_pointer, placement == at_offset);
}

static void end_read(enum Placement placement) {
  check_moved(placement <= at_pointer, placement == at_offset);
  const int owner = placement == in_any_order ? data[0] / 1000 % 100 : rank;
  for (int i = 0; i < items; ++i) CHECK_EQUAL(data[i], value_at(owner, i));
  int seen = 1 << owner;
  CHECK_SUCCESS(MPI_Allreduce(MPI_IN_PLACE, &seen, 1, MPI_INT, MPI_BOR, MPI_COMM_WORLD));
  CHECK_EQUAL(seen, (1 << size) - 1);
}

static int awaited(int code) { return code != MPI_SUCCESS ? code : MPI_Wait(&request, &status); }

#define WRITE_AND_READ(placement, write, read) \
  (begin_write(placement), CHECK_SUCCESS(write), end_write(placement), CHECK_SUCCESS(read), end_read(placement))
#define DATA data, items, MPI_INT

static void explicit_offsets_leave_the_pointers_alone(void) {
  WRITE_AND_READ(at_offset, MPI_File_write_at(file, skipped, DATA, &status),
                 MPI_File_read_at(file, skipped, DATA, &status));
  WRITE_AND_READ(at_offset, MPI_File_write_at_c(file, skipped, DATA, &status),
                 MPI_File_read_at_c(file, skipped, DATA, &status));
  WRITE_AND_READ(at_offset, awaited(MPI_File_iwrite_at(file, skipped, DATA, &request)),
                 awaited(MPI_File_iread_at(file, skipped, DATA, &request)));
  WRITE_AND_READ(at_offset, awaited(MPI_File_iwrite_at_c(file, skipped, DATA, &request)),
                 awaited(MPI_File_iread_at_c(file, skipped, DATA, &request)));
  WRITE_AND_READ(at_offset, MPI_File_write_at_all(file, skipped, DATA, &status),
                 MPI_File_read_at_all(file, skipped, DATA, &status));
  WRITE_AND_READ(at_offset, MPI_File_write_at_all_c(file, skipped, DATA, &status),
                 MPI_File_read_at_all_c(file, skipped, DATA, &status));
  WRITE_AND_READ(at_offset, awaited(MPI_File_iwrite_at_all(file, skipped, DATA, &request)),
                 awaited(MPI_File_iread_at_all(file, skipped, DATA, &request)));
  WRITE_AND_READ(at_offset, awaited(MPI_File_iwrite_at_all_c(file, skipped, DATA, &request)),
                 awaited(MPI_File_iread_at_all_c(file, skipped, DATA, &request)));
  WRITE_AND_READ(at_offset,
                 MPI_File_write_at_all_begin(file, skipped, DATA) || MPI_File_write_at_all_end(file, data, &status),
                 MPI_File_read_at_all_begin(file, skipped, DATA) || MPI_File_read_at_all_end(file, data, &status));
  WRITE_AND_READ(at_offset,
                 MPI_File_write_at_all_begin_c(file, skipped, DATA) || MPI_File_write_at_all_end(file, data, &status),
                 MPI_File_read_at_all_begin_c(file, skipped, DATA) || MPI_File_read_at_all_end(file, data, &status));
}

static void own_pointers_advance(void) {
  WRITE_AND_READ(at_pointer, MPI_File_write(file, DATA, &status), MPI_File_read(file, DATA, &status));
  WRITE_AND_READ(at_pointer, MPI_File_write_c(file, DATA, &status), MPI_File_read_c(file, DATA, &status));
  WRITE_AND_READ(at_pointer, awaited(MPI_File_iwrite(file, DATA, &request)),
                 awaited(MPI_File_iread(file, DATA, &request)));
  WRITE_AND_READ(at_pointer, awaited(MPI_File_iwrite_c(file, DATA, &request)),
                 awaited(MPI_File_iread_c(file, DATA, &request)));
  WRITE_AND_READ(at_pointer, MPI_File_write_all(file, DATA, &status), MPI_File_read_all(file, DATA, &status));
  WRITE_AND_READ(at_pointer, MPI_File_write_all_c(file, DATA, &status), MPI_File_read_all_c(file, DATA, &status));
  WRITE_AND_READ(at_pointer, awaited(MPI_File_iwrite_all(file, DATA, &request)),
                 awaited(MPI_File_iread_all(file, DATA, &request)));
  WRITE_AND_READ(at_pointer, awaited(MPI_File_iwrite_all_c(file, DATA, &request)),
                 awaited(MPI_File_iread_all_c(file, DATA, &request)));
  WRITE_AND_READ(at_pointer, MPI_File_write_all_begin(file, DATA) || MPI_File_write_all_end(file, data, &status),
                 MPI_File_read_all_begin(file, DATA) || MPI_File_read_all_end(file, data, &status));
  WRITE_AND_READ(at_pointer, MPI_File_write_all_begin_c(file, DATA) || MPI_File_write_all_end(file, data, &status),
                 MPI_File_read_all_begin_c(file, DATA) || MPI_File_read_all_end(file, data, &status));
}

static void the_shared_pointer_gives_each_its_own_place(void) {
  WRITE_AND_READ(in_any_order, MPI_File_write_shared(file, DATA, &status), MPI_File_read_shared(file, DATA, &status));
  WRITE_AND_READ(in_any_order, MPI_File_write_shared_c(file, DATA, &status),
                 MPI_File_read_shared_c(file, DATA, &status));
  WRITE_AND_READ(in_any_order, awaited(MPI_File_iwrite_shared(file, DATA, &request)),
                 awaited(MPI_File_iread_shared(file, DATA, &request)));
  WRITE_AND_READ(in_any_order, awaited(MPI_File_iwrite_shared_c(file, DATA, &request)),
                 awaited(MPI_File_iread_shared_c(file, DATA, &request)));
  WRITE_AND_READ(in_rank_order, MPI_File_write_ordered(file, DATA, &status),
                 MPI_File_read_ordered(file, DATA, &status));
  WRITE_AND_READ(in_rank_order, MPI_File_write_ordered_c(file, DATA, &status),
                 MPI_File_read_ordered_c(file, DATA, &status));
  WRITE_AND_READ(in_rank_order,
                 MPI_File_write_ordered_begin(file, DATA) || MPI_File_write_ordered_end(file, data, &status),
                 MPI_File_read_ordered_begin(file, DATA) || MPI_File_read_ordered_end(file, data, &status));
  WRITE_AND_READ(in_rank_order,
                 MPI_File_write_ordered_begin_c(file, DATA) || MPI_File_write_ordered_end(file, data, &status),
                 MPI_File_read_ordered_begin_c(file, DATA) || MPI_File_read_ordered_end(file, data, &status));
}

// The last rank starts its accesses only after the others have started all of theirs.
static void starting_a_collective_access_waits_for_nobody(void) {
  enum { accesses = 4, each = items / accesses };
  MPI_Request requests[accesses];
  MPI_Status statuses[accesses];
  begin_write(at_pointer);
  if (rank == size - 1) CHECK_SUCCESS(MPI_Barrier(MPI_COMM_WORLD));
  for (int i = 0; i < accesses; ++i) {
    CHECK_SUCCESS(MPI_File_iwrite_all(file, &data[(size_t)i * each], each, MPI_INT, &requests[i]));
  }
  if (rank != size - 1) CHECK_SUCCESS(MPI_Barrier(MPI_COMM_WORLD));
  CHECK_SUCCESS(MPI_Waitall(accesses, requests, statuses));
  CHECK_EQUAL(count_in(&statuses[accesses - 1], MPI_INT), each);
  CHECK_SUCCESS(MPI_Status_set_elements(&status, MPI_INT, items));
  end_write(at_pointer);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  rank = rank_in(MPI_COMM_WORLD);
  size = size_of(MPI_COMM_WORLD);
  file = open_scratch_file(MPI_COMM_WORLD, "access");
  explicit_offsets_leave_the_pointers_alone();
  own_pointers_advance();
  the_shared_pointer_gives_each_its_own_place();
  starting_a_collective_access_waits_for_nobody();
  CHECK_SUCCESS(MPI_File_close(&file));
  MPI_Finalize();
}
