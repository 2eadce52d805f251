// Random nested types, empty, shrunken and twice resized ones among them, behave as a naive walk of their type map.
// An argument sets the number of seeds.
//
// ranks: 2
#include <string>

#include "scratch_files.h"
#include "type_model.hpp"

namespace {

using Bytes = std::vector<unsigned char>;

// Memory that covers some offsets, and a margin.
class Memory {
 public:
  Memory(const std::vector<MPI_Aint>& offsets, unsigned salt) {
    const auto [lowest, highest] = std::minmax_element(offsets.begin(), offsets.end());
    first_ = offsets.empty() ? 0 : std::min<MPI_Aint>(*lowest, 0) - 32;
    bytes_.resize(offsets.empty() ? 1 : std::max<MPI_Aint>(*highest, 0) - first_ + 32);
    for (std::size_t i = 0; i < bytes_.size(); ++i) bytes_[i] = static_cast<unsigned char>((i * 7) + (i / 251) + salt);
  }

  unsigned char* base() { return &bytes_[-first_]; }
  unsigned char* start() { return bytes_.data(); }
  MPI_Aint size() const { return std::ssize(bytes_); }
  bool operator==(const Memory&) const = default;

  Bytes gather(const std::vector<MPI_Aint>& offsets) {
    Bytes stream;
    stream.reserve(offsets.size());
    for (const MPI_Aint offset : offsets) stream.push_back(base()[offset]);
    return stream;
  }
  void scatter(const std::vector<MPI_Aint>& offsets, const Bytes& stream) {
    for (std::size_t i = 0; i < stream.size(); ++i) base()[offsets[i]] = stream[i];
  }

 private:
  MPI_Aint first_;
  Bytes bytes_;
};

// `count` of a type in memory. Where its places overlap, so that it cannot be received into, its stream holds the same
// value for each of them, and the order of the stores makes no difference.
struct Sample {
  Sample(const Model& model, int count)
      : model(model), type(model.type), count(count), offsets(model.bytes(count)), source(offsets, 1) {}

  Memory blank() const { return {offsets, 2}; }
  Memory filled(std::size_t bytes) const {
    Memory memory = blank();
    memory.scatter(offsets, {stream.begin(), stream.begin() + static_cast<long>(bytes)});
    return memory;
  }

  const Model& model;
  MPI_Datatype type;
  int count;
  std::vector<MPI_Aint> offsets;
  Memory source;
  Bytes stream = source.gather(offsets);
  int size = static_cast<int>(stream.size());
};

void bounds_match(const Model& model, MPI_Datatype type) {
  const std::vector<MPI_Aint> offsets = model.bytes(1);
  int size = 0;
  MPI_Aint lower = 0;
  MPI_Aint extent = 0;
  CHECK_SUCCESS(MPI_Type_size(type, &size));
  CHECK_EQUAL(size, offsets.size());
  CHECK_SUCCESS(MPI_Type_get_extent(type, &lower, &extent));
  CHECK_EQUAL(lower, model.bounds().lower);
  CHECK_EQUAL(extent, model.extent());
  CHECK_SUCCESS(MPI_Type_get_true_extent(type, &lower, &extent));
  CHECK_EQUAL(lower, offsets.empty() ? 0 : *std::min_element(offsets.begin(), offsets.end()));
  CHECK_EQUAL(lower + extent, offsets.empty() ? 0 : *std::max_element(offsets.begin(), offsets.end()) + 1);
}

void packing_matches(Sample& sample) {
  Bytes packed(sample.size);
  int position = 0;
  CHECK_SUCCESS(
      MPI_Pack(sample.source.base(), sample.count, sample.type, packed.data(), sample.size, &position, MPI_COMM_SELF));
  CHECK_EQUAL(position, sample.size);
  CHECK(packed == sample.stream);
  Memory target = sample.blank();
  position = 0;
  CHECK_SUCCESS(
      MPI_Unpack(packed.data(), sample.size, &position, target.base(), sample.count, sample.type, MPI_COMM_SELF));
  CHECK(target == sample.filled(sample.size));
}

void external32_swaps_each_element(Sample& sample) {
  Bytes expected = sample.stream;
  auto next = expected.begin();
  for (int i = 0; i < sample.count; ++i) {
    for (const Entry& entry : sample.model.entries) {
      std::reverse(next, next + entry.size);
      next += entry.size;
    }
  }
  Bytes packed(sample.size);
  MPI_Aint position = 0;
  CHECK_SUCCESS(MPI_Pack_external("external32", sample.source.base(), sample.count, sample.type, packed.data(),
                                  sample.size, &position));
  CHECK(packed == expected);
  Memory target = sample.blank();
  position = 0;
  CHECK_SUCCESS(MPI_Unpack_external("external32", packed.data(), sample.size, &position, target.base(), sample.count,
                                    sample.type));
  CHECK(target == sample.filled(sample.size));
}

void messages_match(Sample& sample, TypeMaker& maker) {
  const int peer = (rank_in(MPI_COMM_WORLD) + 1) % size_of(MPI_COMM_WORLD);
  Bytes received(sample.size);
  MPI_Status status;
  CHECK_SUCCESS(MPI_Sendrecv(sample.source.base(), sample.count, sample.type, peer, 0, received.data(), sample.size,
                             MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status));
  CHECK(received == sample.stream);

  // A short message fills the first places only, and is counted in elements.
  const int bytes = maker.between(0, sample.size);
  Memory target = sample.blank();
  CHECK_SUCCESS(MPI_Sendrecv(sample.stream.data(), bytes, MPI_BYTE, peer, 0, target.base(), sample.count, sample.type,
                             MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status));
  CHECK(target == sample.filled(bytes));
  int whole = 0;
  int rest = bytes;
  for (; rest > 0; ++whole) rest -= sample.model.entries[whole % sample.model.entries.size()].size;
  int elements = 0;
  CHECK_SUCCESS(MPI_Get_elements(&status, sample.type, &elements));
  CHECK_EQUAL(elements, rest == 0 ? whole : MPI_UNDEFINED);
  CHECK_SUCCESS(MPI_Status_set_elements(&status, sample.type, whole));
  CHECK_SUCCESS(MPI_Get_count(&status, MPI_BYTE, &elements));
  CHECK_EQUAL(elements, bytes - rest);
}

// The type travels to the target, which is another process's copy of the same memory.
void puts_match(Sample& sample) {
  Memory target = sample.blank();
  MPI_Win window;
  CHECK_SUCCESS(MPI_Win_create(target.start(), target.size(), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window));
  CHECK_SUCCESS(MPI_Win_fence(0, window));
  CHECK_SUCCESS(MPI_Put(sample.source.base(), sample.count, sample.type,
                        (rank_in(MPI_COMM_WORLD) + 1) % size_of(MPI_COMM_WORLD), target.base() - target.start(),
                        sample.count, sample.type, window));
  CHECK_SUCCESS(MPI_Win_fence(0, window));
  CHECK_SUCCESS(MPI_Win_free(&window));
  CHECK(target == sample.filled(sample.size));
}

void file_data_matches(Sample& sample, MPI_File file) {
  view_bytes(file);
  CHECK_SUCCESS(MPI_File_write_at(file, 3, sample.source.base(), sample.count, sample.type, MPI_STATUS_IGNORE));
  Bytes stored(sample.size);
  CHECK_SUCCESS(MPI_File_read_at(file, 3, stored.data(), sample.size, MPI_BYTE, MPI_STATUS_IGNORE));
  CHECK(stored == sample.stream);
  Memory target = sample.blank();
  CHECK_SUCCESS(MPI_File_read_at(file, 3, target.base(), sample.count, sample.type, MPI_STATUS_IGNORE));
  CHECK(target == sample.filled(sample.size));
}

// The file is an image of the memory, and an access starts anywhere in the stream. A filetype must ascend.
void file_view_matches(Sample& sample, MPI_File file, TypeMaker& maker) {
  const std::vector<MPI_Aint> tile = sample.model.bytes(1);
  if (sample.size == 0) return;
  if (tile[0] < 0 || sample.model.extent() < 0 ||
      std::adjacent_find(tile.begin(), tile.end(), std::greater_equal{}) != tile.end()) {
    CHECK_ERROR(MPI_File_set_view(file, 0, MPI_BYTE, sample.type, "native", MPI_INFO_NULL), MPI_ERR_IO);
    return;
  }
  const int image_bytes = static_cast<int>(*std::max_element(sample.offsets.begin(), sample.offsets.end()) + 1);
  const int skip = maker.between(0, sample.size - 1);
  view_bytes(file);
  CHECK_SUCCESS(MPI_File_write_at(file, 0, sample.blank().base(), image_bytes, MPI_BYTE, MPI_STATUS_IGNORE));
  CHECK_SUCCESS(MPI_File_set_view(file, 0, MPI_BYTE, sample.type, "native", MPI_INFO_NULL));
  MPI_Offset offset = 0;
  CHECK_SUCCESS(MPI_File_get_byte_offset(file, skip, &offset));
  CHECK_EQUAL(offset, sample.offsets[skip]);
  CHECK_SUCCESS(MPI_File_write(file, sample.stream.data(), skip, MPI_BYTE, MPI_STATUS_IGNORE));
  CHECK_SUCCESS(MPI_File_write(file, &sample.stream[skip], sample.size - skip, MPI_BYTE, MPI_STATUS_IGNORE));
  Bytes tail(sample.size - skip);
  CHECK_SUCCESS(MPI_File_read_at(file, skip, tail.data(), sample.size - skip, MPI_BYTE, MPI_STATUS_IGNORE));
  CHECK(std::equal(tail.begin(), tail.end(), sample.stream.begin() + skip));
  view_bytes(file);
  Memory image = sample.blank();
  CHECK_SUCCESS(MPI_File_read_at(file, 0, image.base(), image_bytes, MPI_BYTE, MPI_STATUS_IGNORE));
  CHECK(image == sample.filled(sample.size));
}

// Makes a type anew from what decoding says, by the large-count calls.
MPI_Datatype rebuild(MPI_Datatype type) {
  int lengths[3];
  int combiner = 0;
  CHECK_SUCCESS(MPI_Type_get_envelope(type, &lengths[0], &lengths[1], &lengths[2], &combiner));
  if (combiner == MPI_COMBINER_NAMED) return type;
  std::vector<int> integers(lengths[0] + 1);
  std::vector<MPI_Aint> addresses(lengths[1] + 1);
  std::vector<MPI_Datatype> olds(lengths[2]);
  CHECK_SUCCESS(
      MPI_Type_get_contents(type, lengths[0], lengths[1], lengths[2], integers.data(), addresses.data(), olds.data()));
  for (MPI_Datatype& old : olds) release(std::exchange(old, rebuild(old)));
  const std::vector<MPI_Count> wide(integers.begin(), integers.end());
  const std::vector<MPI_Count> far(addresses.begin(), addresses.end());
  const int* i = integers.data();
  const MPI_Count* c = wide.data();
  const MPI_Count n = c[0];
  MPI_Datatype made = MPI_DATATYPE_NULL;
  if (combiner == MPI_COMBINER_DUP) MPI_Type_dup(olds[0], &made);
  if (combiner == MPI_COMBINER_CONTIGUOUS) MPI_Type_contiguous_c(n, olds[0], &made);
  if (combiner == MPI_COMBINER_VECTOR) MPI_Type_vector_c(n, c[1], c[2], olds[0], &made);
  if (combiner == MPI_COMBINER_HVECTOR) MPI_Type_create_hvector_c(n, c[1], far[0], olds[0], &made);
  if (combiner == MPI_COMBINER_INDEXED) MPI_Type_indexed_c(n, c + 1, c + 1 + n, olds[0], &made);
  if (combiner == MPI_COMBINER_HINDEXED) MPI_Type_create_hindexed_c(n, c + 1, far.data(), olds[0], &made);
  if (combiner == MPI_COMBINER_INDEXED_BLOCK) MPI_Type_create_indexed_block_c(n, c[1], c + 2, olds[0], &made);
  if (combiner == MPI_COMBINER_HINDEXED_BLOCK) MPI_Type_create_hindexed_block_c(n, c[1], far.data(), olds[0], &made);
  if (combiner == MPI_COMBINER_STRUCT) MPI_Type_create_struct_c(n, c + 1, far.data(), olds.data(), &made);
  if (combiner == MPI_COMBINER_RESIZED) MPI_Type_create_resized_c(olds[0], far[0], far[1], &made);
  if (combiner == MPI_COMBINER_SUBARRAY) {
    MPI_Type_create_subarray_c(i[0], c + 1, c + 1 + n, c + 1 + (2 * n), i[1 + (3 * n)], olds[0], &made);
  }
  if (combiner == MPI_COMBINER_DARRAY) {
    const MPI_Count d = i[2];
    MPI_Type_create_darray_c(i[0], i[1], i[2], c + 3, i + 3 + d, i + 3 + (2 * d), i + 3 + (3 * d), i[3 + (4 * d)],
                             olds[0], &made);
  }
  std::for_each(olds.begin(), olds.end(), release);
  return made;
}

void try_seed(unsigned seed, MPI_File file) {
  TypeMaker maker{seed};
  Model model = maker.make(maker.between(1, 4));
  CHECK_SUCCESS(MPI_Type_commit(&model.type));
  bounds_match(model, model.type);

  // Some streams are long enough to travel in many pieces.
  const auto weight =
      static_cast<int>(std::max<MPI_Aint>({std::ssize(model.bytes(1)), std::abs(model.extent()) / 8, 8}));
  Sample sample{model, seed % 16 == 0 ? (150'000 / weight) + 1 : maker.between(0, std::min(9, (20'000 / weight) + 1))};
  packing_matches(sample);
  external32_swaps_each_element(sample);
  messages_match(sample, maker);
  puts_match(sample);
  file_data_matches(sample, file);
  if (sample.size < 5'000) file_view_matches(sample, file, maker);

  sample.type = rebuild(model.type);
  CHECK_SUCCESS(MPI_Type_commit(&sample.type));
  bounds_match(model, sample.type);
  packing_matches(sample);
  release(sample.type);
  release(model.type);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const unsigned seeds = argc > 1 ? std::stoul(argv[1]) : 800;
  MPI_File file = open_scratch_file(MPI_COMM_SELF, "types");
  for (unsigned seed = 0; seed < seeds; ++seed) {
    printf("seed %u\n", seed);
    try_seed(seed, file);
  }
  CHECK_SUCCESS(MPI_File_close(&file));
  MPI_Finalize();
}
