// Each operation gives the same bits on a GPU as on the host, for random bits of each type.
#include <cmath>
#include <random>

#include "libmpi/datatype/scalars.hpp"
#include "tests/gpu/scenes.hpp"

namespace {

using Bytes = std::vector<std::byte>;

constexpr int count = 3001;

Bytes random_bytes(std::size_t size) {
  static std::mt19937 random(1);
  Bytes bytes(size);
  for (std::byte& each : bytes) each = static_cast<std::byte>(random());
  for (std::size_t at = 0; at + 16 <= size; at += std::size_t{16} * (1 + (random() % 8)))
    std::memset(&bytes[at], 0, 16);
  return bytes;
}

// The bits within a NaN may differ.
template <class Real>
void forget_payloads(Bytes& values) {
  for (std::size_t at = 0; at < values.size(); at += sizeof(Real)) {
    if (std::isnan(static_cast<double>(mpid::datatype::load_unaligned<Real>(&values[at]))))
      std::memset(&values[at], 0xff, sizeof(Real));
  }
}

void compare(MPI_Datatype type, MPI_Op op, void (*normalize)(Bytes&)) {
  int size = 0;
  MPI_Type_size(type, &size);
  const Bytes left = random_bytes(std::size_t{count} * size);
  Bytes expected = random_bytes(left.size());
  const cuda::Memory in(left);
  const cuda::Memory inout(expected);
  MPI_Reduce_local(left.data(), expected.data(), count, type, op);
  MPI_Reduce_local(in.start(), inout.start(), count, type, op);
  Bytes actual = inout.values<std::byte>();
  normalize(actual);
  normalize(expected);
  CHECK(actual == expected);
}

template <class Real>
void compare_reals(MPI_Datatype type) {
  for (MPI_Op op : {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX}) compare(type, op, forget_payloads<Real>);
}

// Each rank gives `own` in all places: enough of them to stay on the GPU, and then few.
void check_sum(MPI_Datatype type, std::uint16_t own, std::uint16_t expected) {
  for (const int items : {200'000, 3}) {
    const cuda::Memory values(std::vector<std::uint16_t>(items, own));
    MPI_Allreduce(MPI_IN_PLACE, values.start(), items, type, MPI_SUM, WORLD);
    CHECK(values.values<std::uint16_t>() == std::vector<std::uint16_t>(items, expected));
  }
}

void pack_in_units_of(int bytes) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_vector(count, bytes, 3 * bytes, MPI_BYTE, &type);
  MPI_Type_commit(&type);
  const Bytes values = random_bytes(std::size_t{count} * 3 * bytes);
  const cuda::Memory out(values);
  const cuda::Memory in{Bytes(values.size())};
  MPI_Sendrecv(out.start(), 1, type, 0, 0, in.start(), 1, type, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  const Bytes actual = in.values<std::byte>();
  for (std::size_t at = 0; at < values.size(); ++at)
    CHECK(actual[at] == (at / bytes % 3 == 0 ? values[at] : std::byte{}));
  MPI_Type_free(&type);
}

}  // namespace

int main() {
  MPI_Init(nullptr, nullptr);
  const cuda::Current current{cuda::primary_context(0)};
  const bool is_first = rank_in(WORLD) == 0;
  check_sum(MPIX_C_FLOAT16, is_first ? 0x3e00 : 0x4080, 0x4380);  // 1.5 + 2.25
  check_sum(MPIX_BFLOAT16, is_first ? 0x4380 : 0x4040, 0x4382);   // 256 + 3, which is rounded to the even 260
  if (!is_first) return MPI_Finalize();

  for (MPI_Datatype type :
       {MPI_INT8_T, MPI_INT16_T, MPI_INT32_T, MPI_INT64_T, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T}) {
    for (MPI_Op op : {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR})
      compare(type, op, [](Bytes& /*values*/) {});
  }
  compare_reals<float>(MPI_FLOAT);
  compare_reals<double>(MPI_DOUBLE);
  compare_reals<mpid::datatype::Real16>(MPIX_C_FLOAT16);
  compare_reals<mpid::datatype::BrainFloat>(MPIX_BFLOAT16);
  compare(MPI_C_DOUBLE_COMPLEX, MPI_SUM, forget_payloads<double>);
  compare(MPI_C_FLOAT_COMPLEX, MPI_PROD, forget_payloads<float>);
  compare(MPI_2INT, MPI_MAXLOC, [](Bytes& /*values*/) {});
  for (const int bytes : {1, 2, 4, 8}) pack_in_units_of(bytes);
  return MPI_Finalize();
}
