// An error of the stand-in becomes an MPI error that names it, and leaves no other rank waiting.
#include "tests/gpu/scenes.hpp"

namespace {

using cuda::Memory;

constexpr int illegal_address = 700;
constexpr const char* own_error = "cuMemcpyAsync has failed with error 700, CUDA_ERROR_ILLEGAL_ADDRESS";
constexpr const char* senders_error = "the sender could not read the data from its GPU";

int rank;

class Failing {
 public:
  explicit Failing(int whose, int successes = 0, const char* function = "cuMemcpyAsync") : function_(function) {
    if (rank == whose) make_driver_fail(function, illegal_address, successes);
  }
  Failing(const Failing&) = delete;
  ~Failing() { make_driver_fail(function_, 0); }

 private:
  const char* function_;
};

// Null for success.
void check_outcome(int code, const char* words) {
  CHECK_ERROR(code, words != nullptr ? MPI_ERR_OTHER : MPI_SUCCESS);
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(code, text, &length);
  if (words != nullptr && std::strstr(text, words) == nullptr) CHECK_TEXT(text, words);
}

int send_to_second(const Memory& data, int count) {
  return rank == 0 ? MPI_Send(data.start(), count, MPI_INT, 1, 0, WORLD)
                   : MPI_Recv(data.start(), count, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

// Memory from a pool is always staged.
void a_message_fails(int count, int successes) {
  const Memory data(numbers_from(rank, count), cuda::Kind::pooled);
  {
    const Failing sender(0, successes);
    check_outcome(send_to_second(data, count), rank == 0 ? own_error : senders_error);
  }
  {
    const Failing receiver(1, successes);
    check_outcome(send_to_second(data, count), rank == 1 ? own_error : nullptr);
  }
  check_outcome(send_to_second(data, count), nullptr);
  CHECK(data.values<int>() == numbers_from(0, count));
}

void a_read_from_the_neighbour_fails() {
  const Memory data(long_bytes);
  const Failing receiver(1);
  check_outcome(send_to_second(data, long_count), rank == 1 ? own_error : nullptr);
}

void a_reduction_fails() {
  const Memory data(numbers_from(0, long_count));
  const auto reduce = [&](int count) {
    return MPI_Allreduce(MPI_IN_PLACE, data.start(), count, MPI_INT, MPI_MAX, WORLD);
  };
  {
    const Failing copies(1);
    check_outcome(reduce(short_count), rank == 1 ? own_error : nullptr);
  }
  const Failing kernels(1, 0, "cuLaunchKernel");
  check_outcome(reduce(long_count), rank == 1 ? "cuLaunchKernel has failed" : nullptr);
}

void a_full_device_is_no_error() {
  constexpr int count = 300'000;
  const Memory data(numbers_from(rank, count));
  make_driver_fail("cuMemAlloc_v2", 2);
  check_outcome(MPI_Scan(MPI_IN_PLACE, data.start(), count, MPI_INT, MPI_MIN, WORLD), nullptr);
  make_driver_fail("cuMemAlloc_v2", 0);
  CHECK(data.values<int>() == numbers_from(0, count));
}

void an_access_fails() {
  std::vector<int> part(long_count);
  const Memory data(long_bytes);
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(part.data(), long_bytes, 1, MPI_INFO_NULL, WORLD, &window);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  if (rank == 0) {
    const Failing origin(0);
    MPI_Win_lock_all(0, window);
    MPI_Put(data.start(), long_count, MPI_INT, 1, 0, long_count, MPI_INT, window);
    check_outcome(MPI_Win_flush(1, window), own_error);
    MPI_Get(data.start(), long_count, MPI_INT, 1, 0, long_count, MPI_INT, window);
    check_outcome(MPI_Win_flush(1, window), own_error);
    check_outcome(MPI_Accumulate(data.start(), 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window), own_error);
    check_outcome(MPI_Win_unlock_all(window), nullptr);
  }
  MPI_Win_free(&window);
}

void a_file_access_fails() {
  const std::string path = std::string{std::getenv("MPID_SESSION_DIR")} + "/data";
  const Memory data(long_bytes);
  MPI_File file = MPI_FILE_NULL;
  CHECK_SUCCESS(MPI_File_open(WORLD, path.c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
  MPI_Datatype interleaved = every_second_int(short_count);
  MPI_File_set_view(file, rank * MPI_Offset{sizeof(int)}, MPI_INT, interleaved, "native", MPI_INFO_NULL);
  {
    const Failing second(1);
    check_outcome(MPI_File_write_all(file, data.start(), short_count, MPI_INT, MPI_STATUS_IGNORE),
                  rank == 1 ? own_error : nullptr);
    check_outcome(MPI_File_read_at(file, 0, data.start(), 1, MPI_INT, MPI_STATUS_IGNORE),
                  rank == 1 ? own_error : nullptr);
  }
  MPI_Type_free(&interleaved);
  MPI_File_close(&file);
}

}  // namespace

int main() {
  MPI_Init(nullptr, nullptr);
  return_errors();
  rank = rank_in(WORLD);
  const cuda::Current current{cuda::primary_context(0)};
  a_message_fails(short_count, 0);
  a_message_fails(long_count, 0);
  a_message_fails(long_count, 2);
  a_read_from_the_neighbour_fails();
  a_reduction_fails();
  a_full_device_is_no_error();
  an_access_fails();
  a_file_access_fails();
  MPI_Finalize();
}
