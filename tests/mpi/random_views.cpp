// Collective accesses through random interleaved views with holes, in random rounds, against an image of the file. No
// byte changes that nobody wrote, and a read past the end says how much it got.
//
// ranks: 2 3 6
#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "scratch_files.h"

namespace {

using Bytes = std::vector<unsigned char>;

constexpr unsigned char untouched = 0xff;

// All ranks draw the same numbers.
class Trial {
 public:
  Trial(unsigned seed, MPI_File file) : random_(seed), file_(file), places_(size_) {}

  void run() {
    const MPI_Offset displacement = between(0, 9000);
    MPI_Datatype filetype = deal_a_tile(displacement);
    set_hint(file_, "cb_buffer_size", std::to_string(between(0, 1) == 0 ? between(200, 3000) : 1 << 20).c_str());
    set_hint(file_, "cb_nodes", std::to_string(between(1, size_)).c_str());
    set_hint(file_, "collective_buffering", between(0, 19) == 0 ? "false" : "true");
    choose_memory_type();
    fill_with_untouched();
    CHECK_SUCCESS(MPI_File_set_view(file_, displacement, MPI_BYTE, filetype, "native", MPI_INFO_NULL));
    write();
    read_up_to(std::ssize(image_));
    compare_with_image();
    const MPI_Offset end = between(0, static_cast<int>(image_.size()));
    CHECK_SUCCESS(MPI_File_set_size(file_, end));
    CHECK_SUCCESS(MPI_File_set_view(file_, displacement, MPI_BYTE, filetype, "native", MPI_INFO_NULL));
    read_up_to(end);
    CHECK_SUCCESS(MPI_Type_free(&filetype));
    CHECK_SUCCESS(MPI_Type_free(&memory_type_));
  }

 private:
  int between(int least, int most) { return least + static_cast<int>(random_() % (most - least + 1)); }

  // Cuts a tile into runs for random owners, or for none, and then gives each rank a random stretch of its stream.
  MPI_Datatype deal_a_tile(MPI_Offset displacement) {
    const int longest = 1 << between(0, 8);
    const bool regular = between(0, 2) == 0;
    const int owners = size_ + between(0, 1);
    std::vector<int> owner_of_byte;
    std::vector<int> lengths;
    std::vector<int> offsets;
    for (int run = 0, runs = between(size_, 30); run < runs; ++run) {
      const int owner = regular ? run % owners : between(0, owners - 1);
      const int length = regular ? longest : between(1, longest);
      if (owner == rank_) {
        lengths.push_back(length);
        offsets.push_back(static_cast<int>(owner_of_byte.size()));
      }
      owner_of_byte.insert(owner_of_byte.end(), length, owner);
    }
    const auto tile_bytes = std::ssize(owner_of_byte);
    image_.assign(displacement + (between(1, 20) * tile_bytes), untouched);
    for (MPI_Offset offset = displacement; offset < std::ssize(image_); ++offset) {
      const int owner = owner_of_byte[(offset - displacement) % tile_bytes];
      if (owner < size_) places_[owner].push_back(offset);
    }
    for (int rank = 0; rank < size_; ++rank) trim(rank);

    MPI_Datatype runs;
    MPI_Datatype tile;
    CHECK_SUCCESS(MPI_Type_indexed(static_cast<int>(lengths.size()), lengths.data(), offsets.data(), MPI_BYTE, &runs));
    CHECK_SUCCESS(MPI_Type_create_resized(runs, 0, tile_bytes, &tile));
    CHECK_SUCCESS(MPI_Type_free(&runs));
    CHECK_SUCCESS(MPI_Type_commit(&tile));
    return tile;
  }

  void trim(int rank) {
    std::vector<MPI_Offset>& places = places_[rank];
    const int quarter = static_cast<int>(places.size() / 4);
    const int skip = between(0, quarter);
    places.resize(between(0, 9) == 0 ? skip : places.size() - between(0, quarter));
    places.erase(places.begin(), places.begin() + skip);
    if (rank == rank_) skip_ = skip;
    for (const MPI_Offset offset : places) image_[offset] = static_cast<unsigned char>(between(0, untouched - 1));
  }

  void choose_memory_type() {
    spacing_ = ((between(0, 1) + rank_) % 2) + 1;
    CHECK_SUCCESS(MPI_Type_create_resized(MPI_BYTE, 0, spacing_, &memory_type_));
    CHECK_SUCCESS(MPI_Type_commit(&memory_type_));
  }

  void fill_with_untouched() {
    view_bytes(file_);
    const Bytes blank(rank_ == 0 ? image_.size() : 0, untouched);
    CHECK_SUCCESS(MPI_File_write_c(file_, blank.data(), std::ssize(blank), MPI_BYTE, MPI_STATUS_IGNORE));
    CHECK_SUCCESS(MPI_File_set_size(file_, std::ssize(image_)));
  }

  const std::vector<MPI_Offset>& own() const { return places_[rank_]; }

  Bytes memory_with(std::size_t bytes) const {
    Bytes memory(own().size() * spacing_, untouched);
    for (std::size_t i = 0; i < bytes; ++i) memory[i * spacing_] = image_[own()[i]];
    return memory;
  }

  void write() {
    MPI_Status status;
    CHECK_SUCCESS(MPI_File_write_at_all_c(file_, skip_, memory_with(own().size()).data(), std::ssize(own()),
                                          memory_type_, &status));
    CHECK_EQUAL(count_in(&status, MPI_BYTE), own().size());
  }

  void read_up_to(MPI_Offset end) {
    const auto available = std::lower_bound(own().begin(), own().end(), end) - own().begin();
    for (const auto read : {MPI_File_read_at_all_c, MPI_File_read_at_c}) {
      Bytes memory = memory_with(0);
      MPI_Status status;
      CHECK_SUCCESS(read(file_, skip_, memory.data(), std::ssize(own()), memory_type_, &status));
      CHECK_EQUAL(count_in(&status, MPI_BYTE), available);
      CHECK(memory == memory_with(available));
    }
  }

  void compare_with_image() {
    view_bytes(file_);
    Bytes stored(image_.size());
    CHECK_EQUAL(file_size(file_), image_.size());
    CHECK_SUCCESS(MPI_File_read_all_c(file_, stored.data(), std::ssize(stored), MPI_BYTE, MPI_STATUS_IGNORE));
    CHECK(stored == image_);
  }

  std::mt19937 random_;
  MPI_File file_;
  int rank_ = rank_in(MPI_COMM_WORLD);
  int size_ = size_of(MPI_COMM_WORLD);
  std::vector<std::vector<MPI_Offset>> places_;  // of each rank's data
  Bytes image_;
  MPI_Offset skip_ = 0;
  int spacing_ = 1;
  MPI_Datatype memory_type_ = MPI_DATATYPE_NULL;
};

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const unsigned seeds = argc > 1 ? std::stoul(argv[1]) : 100;
  MPI_File file = open_scratch_file(MPI_COMM_WORLD, "views");
  for (unsigned seed = 0; seed < seeds; ++seed) {
    if (rank_in(MPI_COMM_WORLD) == 0) printf("seed %u\n", seed);
    Trial{seed, file}.run();
  }
  CHECK_SUCCESS(MPI_File_close(&file));
  MPI_Finalize();
}
