// Counts the bytes that the stand-in copies for long data within a node.
#include <chrono>
#include <thread>

#include "tests/gpu/scenes.hpp"

namespace {

using cuda::Memory;

int rank, size;

struct Moved {
  std::uint64_t within_devices;
  std::uint64_t to_or_from_host;
};

// By all ranks together.
Moved moved_by(const auto& work) {
  cuda::wait_for_default_stream();
  const stand_in::Counts before = driver_counts();
  MPI_Barrier(WORLD);
  work();
  MPI_Barrier(WORLD);
  const stand_in::Counts after = driver_counts();
  Moved moved{after.within_devices - before.within_devices, after.to_or_from_host - before.to_or_from_host};
  MPI_Allreduce(MPI_IN_PLACE, &moved, 2, MPI_UINT64_T, MPI_SUM, WORLD);
  return moved;
}

void send_to_second(const Memory& data, int count, MPI_Datatype type) {
  if (rank == 0) MPI_Send(data.start(), count, type, 1, 0, WORLD);
  if (rank == 1) MPI_Recv(data.start(), count, type, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

#define CHECK_COPIES(work, copies)                         \
  do {                                                     \
    const Moved moved = moved_by([&] { work; });           \
    CHECK_EQUAL(moved.within_devices, copies* long_bytes); \
    CHECK_EQUAL(moved.to_or_from_host, 0);                 \
  } while (false)

void messages_are_copied_once() {
  const Memory data(numbers_from(rank, long_count));
  const Memory other(long_bytes);
  const std::uint64_t opened = driver_counts().opened_handles;
  for (int round = 0; round < 3; ++round) CHECK_COPIES(send_to_second(data, long_count, MPI_INT), 1);
  CHECK(data.values<int>() == numbers_from(rank == 1 ? 0 : rank, long_count));
  CHECK((driver_counts().opened_handles > opened) == (rank == 1));
  CHECK_COPIES(MPI_Sendrecv(data.start(), long_count, MPI_INT, rank, 0, other.start(), long_count, MPI_INT, rank, 0,
                            WORLD, MPI_STATUS_IGNORE),
               size);
  CHECK_COPIES(MPI_Bcast(data.start(), long_count, MPI_INT, 0, WORLD), (size - 1));
}

void accesses_are_copied_once() {
  const Memory part(numbers_from(rank, long_count));
  const Memory data(numbers_from(7, long_count));
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(part.start(), long_bytes, 1, MPI_INFO_NULL, WORLD, &window);
  for (const bool puts : {true, false}) {
    const auto access = [&] {
      MPI_Win_fence(0, window);
      if (rank == 0 && puts) MPI_Put(data.start(), long_count, MPI_INT, 1, 0, long_count, MPI_INT, window);
      if (rank == 0 && !puts) MPI_Get(data.start(), long_count, MPI_INT, 2, 0, long_count, MPI_INT, window);
      MPI_Win_fence(0, window);
    };
    CHECK_COPIES(access(), 1);
  }
  CHECK(part.values<int>() == numbers_from(rank == 1 ? 7 : rank, long_count));
  CHECK(data.values<int>() == numbers_from(rank == 0 ? 2 : 7, long_count));
  MPI_Win_free(&window);
}

// The first message of a type also brings its table to the device.
void kernels_keep_data_off_the_host() {
  constexpr int count = 100'000;
  const Memory data(numbers_from(0, 2 * count));
  const Memory sum(sizeof(int) * count);
  MPI_Datatype type = every_second_int(count);
  send_to_second(data, 1, type);
  CHECK_EQUAL(moved_by([&] { send_to_second(data, 1, type); }).to_or_from_host, 0);
  MPI_Type_free(&type);
  CHECK_EQUAL(
      moved_by([&] { MPI_Allreduce(data.start(), sum.start(), count, MPI_INT, MPI_SUM, WORLD); }).to_or_from_host, 0);
  CHECK_EQUAL(sum.values<int>().back(), size * (count - 1));
}

void memory_that_cannot_be_shared_is_staged() {
  for (const char* function : {"cuIpcGetMemHandle", "cuIpcOpenMemHandle_v2"}) {
    const Memory data(numbers_from(rank, long_count));
    make_driver_fail(function, 801);
    CHECK_EQUAL(moved_by([&] { send_to_second(data, long_count, MPI_INT); }).to_or_from_host, 2 * long_bytes);
    make_driver_fail(function, 0);
    CHECK(data.values<int>() == numbers_from(rank == 1 ? 0 : rank, long_count));
  }
}

void mappings_end_while_the_program_computes() {
  const Memory data(long_bytes);
  send_to_second(data, long_count, MPI_INT);
  while (driver_counts().open_handles > 0) std::this_thread::sleep_for(std::chrono::milliseconds{20});
}

}  // namespace

int main() {
  MPI_Init(nullptr, nullptr);
  rank = rank_in(WORLD);
  size = size_of(WORLD);
  const cuda::Current current{cuda::primary_context(rank % 2)};
  for (int call = 0; call < 100; ++call) MPI_Barrier(WORLD);  // after which collectives use shared memory
  messages_are_copied_once();
  accesses_are_copied_once();
  kernels_keep_data_off_the_host();
  memory_that_cannot_be_shared_is_staged();
  mappings_end_while_the_program_computes();
  MPI_Finalize();
}
