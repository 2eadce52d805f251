// Times buffers on a real GPU between two ranks, each figure in turns with its yardstick. The argument names the
// transport, shm or tcp. docs/gpus.md describes the method.
#include <algorithm>
#include <array>
#include <string_view>

#include "tests/gpu/scenes.hpp"

namespace {

using cuda::Memory;

constexpr int bytes = 64 << 20;
constexpr int turns = 15;

int rank;
bool has_missed = false;

// The medians of both, in seconds. Each ends when the slower rank does.
std::array<double, 2> time_in_turns(const auto& ours, const auto& yardstick) {
  const auto time = [](const auto& work) {
    MPI_Barrier(WORLD);
    const double start = MPI_Wtime();
    work();
    MPI_Barrier(WORLD);
    return MPI_Wtime() - start;
  };
  std::array<std::vector<double>, 2> times;
  for (int turn = 0; turn <= turns; ++turn) {
    times[0].push_back(time(ours));
    times[1].push_back(time(yardstick));
  }
  for (std::vector<double>& each : times) std::sort(each.begin() + 1, each.end());  // the first has warmed up
  return {times[0][1 + (turns / 2)], times[1][1 + (turns / 2)]};
}

void report(const char* row, const char* unit, double ours, double yardstick, double least, double most) {
  const double ratio = ours / yardstick;
  const bool is_met = ratio >= least && ratio <= most;
  has_missed |= rank == 0 && !is_met;
  if (rank == 0)
    std::printf("%-52s %9.2f %9.2f %-4s  ratio %.3f%s\n", row, ours, yardstick, unit, ratio, is_met ? "" : "  MISSED");
}

void stream(void* data, int messages) {
  std::vector<MPI_Request> requests(messages);
  for (MPI_Request& request : requests) {
    rank == 0 ? MPI_Isend(data, bytes, MPI_BYTE, 1, 0, WORLD, &request)
              : MPI_Irecv(data, bytes, MPI_BYTE, 0, 0, WORLD, &request);
  }
  MPI_Waitall(messages, requests.data(), MPI_STATUSES_IGNORE);
}

void compare_streams(const char* row, void* data, int messages, double least, const auto& yardstick) {
  const auto [ours, other] = time_in_turns([&] { stream(data, messages); }, yardstick);
  report(row, "GB/s", 1e-9 * bytes * messages / ours, 1e-9 * bytes * messages / other, least, 1e9);
}

void time_copies(const Memory& data, const Memory& other) {
  void* own_stream = nullptr;
  cuda::call("cuStreamCreateWithPriority", &own_stream, 1U, 0);
  const auto copy = [&](int copies) {
    if (rank == 0) return;
    for (int each = 0; each < copies; ++each)
      cuda::call("cuMemcpyAsync", data.start(), other.start(), std::size_t{bytes}, own_stream);
    cuda::call("cuStreamSynchronize", own_stream);
  };
  compare_streams("64 MiB, 64 at a time, against the driver's copy", data.start(), 64, 0.9, [&] { copy(64); });
  compare_streams("64 MiB, one alone, against the driver's copy", data.start(), 1, 0, [&] { copy(1); });
}

void time_allreduce(const Memory& data, const Memory& sum) {
  constexpr int count = bytes / sizeof(float);
  const Memory pinned(bytes, cuda::Kind::pinned);
  const auto [ours, by_host] =
      time_in_turns([&] { MPI_Allreduce(data.start(), sum.start(), count, MPI_FLOAT, MPI_SUM, WORLD); },
                    [&] {
                      cuda::copy(pinned.start(), data.start(), bytes);
                      MPI_Allreduce(MPI_IN_PLACE, pinned.start(), count, MPI_FLOAT, MPI_SUM, WORLD);
                      cuda::copy(sum.start(), pinned.start(), bytes);
                    });
  report("allreduce of 64 MiB, against one on the host", "ms", 1e3 * ours, 1e3 * by_host, 0, 0.2);
}

// The yardstick is what a program would do by hand.
void time_short_messages(const Memory& data) {
  constexpr int trips = 200;
  const auto bounce = [&](bool by_hand) {
    double value = 0;
    void* buffer = by_hand ? static_cast<void*>(&value) : data.start();
    for (int step = 0; step < 2 * trips; ++step) {
      const bool sends = step % 2 == rank;
      if (by_hand && sends) cuda::copy(&value, data.start(), sizeof value);
      sends ? MPI_Send(buffer, 1, MPI_DOUBLE, 1 - rank, 0, WORLD)
            : MPI_Recv(buffer, 1, MPI_DOUBLE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
      if (by_hand && !sends) cuda::copy(data.start(), &value, sizeof value);
    }
  };
  const auto [ours, by_hand] = time_in_turns([&] { bounce(false); }, [&] { bounce(true); });
  report("latency at 8 B, against copying by hand", "us", 0.5e6 * ours / trips, 0.5e6 * by_hand / trips, 0, 1e9);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  CHECK(argc == 2 && size_of(WORLD) == 2);
  rank = rank_in(WORLD);
  const cuda::Current current{cuda::primary_context(0)};
  const std::vector<float> ones(bytes / sizeof(float), 1);
  const Memory data(ones);
  const Memory other(ones);
  if (std::string_view{argv[1]} == "tcp") {
    std::vector<float> on_host = ones;
    compare_streams("64 MiB through TCP, against host memory", data.start(), 4, 0.9,
                    [&] { stream(on_host.data(), 4); });
  } else {
    time_copies(data, other);
    time_allreduce(data, other);
    CHECK(other.values<float>() == std::vector<float>(ones.size(), 2));
    time_short_messages(data);
  }
  MPI_Finalize();
  return has_missed ? 1 : 0;
}
