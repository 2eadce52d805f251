// What programs do with their GPU around MPI: load the driver late, free and allocate, and switch or reset contexts.
#include <thread>
#include <utility>

#include "tests/gpu/scenes.hpp"

namespace {

using cuda::Kind;
using cuda::Memory;

int rank;

void exchange(const Memory& out, const Memory& in, int count, MPI_Datatype type = MPI_INT) {
  MPI_Sendrecv(out.start(), count, type, 1 - rank, 0, in.start(), count, type, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
}

// It sends straight after cuMemcpy(), which may not be done yet.
void exchange_fresh_buffers(int first, int count, Kind out_kind = Kind::device, Kind in_kind = Kind::device) {
  const Memory out(numbers_from(first + rank, count), out_kind);
  const Memory in(std::vector<int>(count), in_kind);
  exchange(out, in, count);
  CHECK(in.values<int>() == numbers_from(first + 1 - rank, count));
}

void the_driver_is_loaded_only_by_the_program() {
  int sum = 0;
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD);
  MPI_Info info = MPI_INFO_NULL;
  MPI_Comm_get_info(WORLD, &info);
  MPI_Info_free(&info);
  CHECK(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) == nullptr);
}

void the_questions_are_answered() {
  int is_supported = -1;
  CHECK_EQUAL(MPIX_Query_cuda_support(), 1);
  MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &is_supported);
  CHECK_EQUAL(is_supported, 1);
  MPIX_GPU_query_support(MPIX_GPU_SUPPORT_HIP, &is_supported);
  CHECK_EQUAL(is_supported, 0);

  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_assert_memory_alloc_kinds", "cuda:device");
  MPI_Comm_set_info(MPI_COMM_SELF, info);
  MPI_Info_free(&info);
  MPI_Comm_get_info(MPI_COMM_SELF, &info);
  char value[MPI_MAX_INFO_VAL] = "";
  int found = 0;
  MPI_Info_get(info, "mpi_memory_alloc_kinds", sizeof value - 1, value, &found);
  CHECK_TEXT(value, "mpi,system,cuda,cuda:device,cuda:host,cuda:managed");
  MPI_Info_get(info, "mpi_assert_memory_alloc_kinds", sizeof value - 1, value, &found);
  CHECK_TEXT(value, "cuda:device");
  MPI_Info_free(&info);
}

void every_kind_of_memory_meets_every_other() {
  constexpr Kind kinds[] = {Kind::device, Kind::pooled, Kind::managed, Kind::pinned};
  for (const int count : {short_count, long_count}) {
    for (const Kind out : kinds) {
      for (const Kind in : kinds) exchange_fresh_buffers(count, count, out, in);
    }
  }
}

void a_new_allocation_at_an_old_address_is_new() {
  const std::byte* last = nullptr;
  int repeats = 0;
  const Memory in(long_bytes);
  for (int round = 0; round < 6; ++round) {
    const Memory out(numbers_from((100 * round) + rank, long_count));
    repeats += std::exchange(last, out.start()) == out.start() ? 1 : 0;
    exchange(out, in, long_count);
    CHECK(in.values<int>() == numbers_from((100 * round) + 1 - rank, long_count));
  }
  CHECK(repeats > 0);
}

void the_callers_context_stays_current() {
  const Memory out(numbers_from(rank, long_count));
  const Memory in(long_bytes);
  const auto exchange_in = [&](cuda::Context expected) {
    exchange(out, in, long_count);
    cuda::Context current = nullptr;
    cuda::call("cuCtxGetCurrent", &current);
    CHECK(current == expected);
  };
  std::thread{exchange_in, nullptr}.join();
  cuda::Context other = nullptr;
  cuda::call("cuCtxCreate_v2", &other, 0U, 0);
  exchange_in(other);
  exchange_fresh_buffers(7, long_count);
  {
    const Memory elsewhere(long_bytes);
    MPI_Allreduce(out.start(), elsewhere.start(), long_count, MPI_INT, MPI_MAX, WORLD);
    CHECK(elsewhere.values<int>() == numbers_from(1, long_count));
  }
  cuda::call("cuCtxDestroy_v2", other);
  CHECK(in.values<int>() == numbers_from(1 - rank, long_count));
}

void the_capture_of_a_graph_goes_on() {
  const Memory data(numbers_from(rank, 3 * long_count));
  void* stream = nullptr;
  void* graph = nullptr;
  cuda::call("cuStreamCreateWithPriority", &stream, 1U, 0);
  cuda::call("cuStreamBeginCapture_v2", stream, 0U);
  MPI_Allreduce(MPI_IN_PLACE, data.start(), 3 * long_count, MPI_INT, MPI_MIN, WORLD);
  cuda::call("cuStreamEndCapture", stream, &graph);
  CHECK(data.values<int>() == numbers_from(0, 3 * long_count));
}

void one_type_may_join_host_and_gpu() {
  const int lengths[] = {1, long_count, 1};
  int ends[] = {rank, rank};
  const Memory middle(numbers_from(rank, long_count));
  MPI_Aint addresses[3];
  MPI_Get_address(&ends[0], &addresses[0]);
  MPI_Get_address(middle.start(), &addresses[1]);
  MPI_Get_address(&ends[1], &addresses[2]);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed(3, lengths, addresses, MPI_INT, &type);
  MPI_Type_commit(&type);
  MPI_Bcast(MPI_BOTTOM, 1, type, 1, WORLD);
  CHECK(ends[0] == 1 && ends[1] == 1 && middle.values<int>() == numbers_from(1, long_count));
  MPI_Type_free(&type);
}

void a_dynamic_window_may_have_both() {
  int on_host = 10;
  const Memory on_gpu(numbers_from(20, 1));
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
  MPI_Win_attach(window, &on_host, sizeof(int));
  MPI_Win_attach(window, on_gpu.start(), sizeof(int));
  MPI_Aint addresses[2][2];
  MPI_Get_address(&on_host, &addresses[rank][0]);
  MPI_Get_address(on_gpu.start(), &addresses[rank][1]);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, addresses, 2, MPI_AINT, WORLD);
  const Memory one(numbers_from(1, 1));
  MPI_Win_fence(0, window);
  for (const int target : {0, 1}) {
    for (const MPI_Aint address : addresses[target])
      MPI_Accumulate(one.start(), 1, MPI_INT, target, address, 1, MPI_INT, MPI_SUM, window);
  }
  MPI_Win_fence(0, window);
  CHECK(on_host == 12 && on_gpu.values<int>()[0] == 22);
  MPI_Win_free(&window);
}

// The type outlives what mpid keeps for it in the first context.
void a_reset_device_works_again() {
  MPI_Datatype type = every_second_int(short_count * 100);
  for (int round = 0; round < 2; ++round) {
    {
      const cuda::Current current{cuda::primary_context(0)};
      const Memory out(numbers_from(rank, short_count * 200));
      const Memory in(std::vector<int>(short_count * 200));
      exchange(out, in, 1, type);
      const std::vector<int> values = in.values<int>();
      for (int at = 0; at < short_count * 200; ++at) CHECK_EQUAL(values[at], at % 2 == 0 ? at + 1 - rank : 0);
    }
    cuda::call("cuDevicePrimaryCtxReset_v2", 0);
  }
  MPI_Type_free(&type);
}

}  // namespace

int main() {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
  rank = rank_in(WORLD);
  the_driver_is_loaded_only_by_the_program();
  {
    const cuda::Current current{cuda::primary_context(0)};
    every_kind_of_memory_meets_every_other();
    the_questions_are_answered();
    a_new_allocation_at_an_old_address_is_new();
    the_callers_context_stays_current();
    the_capture_of_a_graph_goes_on();
    one_type_may_join_host_and_gpu();
    a_dynamic_window_may_have_both();
  }
  a_reset_device_works_again();
  MPI_Finalize();
}
