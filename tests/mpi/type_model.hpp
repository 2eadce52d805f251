// Random nested datatypes, each with a naive model: its type map as a plain list, built as the standard defines it.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include "check.h"

struct Entry {
  MPI_Aint offset;
  int size;  // also its alignment
};

struct Bounds {
  MPI_Aint lower = 0;
  MPI_Aint upper = 0;
};

// Frees a derived type unless it is a predefined one.
inline void release(MPI_Datatype type) {
  MPI_Count unused[4];
  int combiner = 0;
  CHECK_SUCCESS(MPI_Type_get_envelope_c(type, &unused[0], &unused[1], &unused[2], &unused[3], &combiner));
  if (combiner != MPI_COMBINER_NAMED) CHECK_SUCCESS(MPI_Type_free(&type));
}

struct Model {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  std::vector<Entry> entries;
  std::optional<Bounds> marked;
  std::optional<Bounds> unmarked;

  Bounds bounds() const {
    if (marked) return *marked;
    Bounds padded = unmarked.value_or(Bounds{});
    int alignment = 1;
    for (const Entry& entry : entries) alignment = std::max(alignment, entry.size);
    while ((padded.upper - padded.lower) % alignment != 0) ++padded.upper;
    return padded;
  }
  MPI_Aint extent() const { return bounds().upper - bounds().lower; }

  void place(const Model& old, MPI_Aint offset) {
    for (const Entry& entry : old.entries) entries.push_back({entry.offset + offset, entry.size});
    if (!old.marked && old.entries.empty()) return;
    std::optional<Bounds>& own = old.marked ? marked : unmarked;
    const Bounds added{old.bounds().lower + offset, old.bounds().upper + offset};
    own = own ? Bounds{std::min(own->lower, added.lower), std::max(own->upper, added.upper)} : added;
  }
  void place_row(const Model& old, MPI_Aint offset, int length) {
    for (int i = 0; i < length; ++i) place(old, offset + (i * old.extent()));
  }

  // The offset of each byte of the stream of `count` of them.
  std::vector<MPI_Aint> bytes(int count) const {
    std::vector<MPI_Aint> offsets;
    const MPI_Aint step = extent();
    for (int i = 0; i < count; ++i) {
      for (const Entry& entry : entries) {
        for (int byte = 0; byte < entry.size; ++byte) offsets.push_back((i * step) + entry.offset + byte);
      }
    }
    return offsets;
  }
};

class TypeMaker {
 public:
  explicit TypeMaker(unsigned seed) : random_(seed) {}

  int between(int least, int most) { return least + static_cast<int>(random_() % (most - least + 1)); }

  Model make(int depth) {
    if (depth == 0) return basic();
    const int kind = between(0, 11);
    if (kind >= 10) return structure(depth);
    const Model old = make(depth - 1);
    Model made = derive(kind, old);
    release(old.type);
    return made;
  }

 private:
  int small() { return between(0, 11) == 0 ? 0 : between(1, 4); }

  Model basic() {
    const std::pair<MPI_Datatype, std::vector<Entry>> choices[] = {
        {MPI_CHAR, {{0, 1}}},   {MPI_SHORT, {{0, 2}}},
        {MPI_INT, {{0, 4}}},    {MPI_DOUBLE, {{0, 8}}},
        {MPI_DOUBLE, {{0, 8}}}, {MPI_SHORT_INT, {{0, 2}, {4, 4}}},
        {MPI_FLOAT, {{0, 4}}},  {MPI_DOUBLE_INT, {{0, 8}, {8, 4}}},
    };
    const auto& [type, entries] = choices[between(0, 7)];
    return {.type = type, .entries = entries, .unmarked = Bounds{0, entries.back().offset + entries.back().size}};
  }

  Model derive(int kind, const Model& old) {
    if (kind == 0) return contiguous(old);
    if (kind <= 2) return strided(old, kind == 1);
    if (kind <= 5) return indexed(old, between(0, 1) == 0, between(0, 1) == 0);
    if (kind <= 7) return resized(old);
    return kind == 8 ? subarray(old) : darray(old);
  }

  Model contiguous(const Model& old) {
    Model made;
    const int count = small();
    CHECK_SUCCESS(count == 1 ? MPI_Type_dup(old.type, &made.type) : MPI_Type_contiguous(count, old.type, &made.type));
    made.place_row(old, 0, count);
    return made;
  }

  Model strided(const Model& old, bool in_bytes) {
    Model made;
    const int count = small();
    const int length = small();
    const int stride = in_bytes ? between(-40, 200) : between(-5, 7);
    CHECK_SUCCESS(in_bytes ? MPI_Type_create_hvector(count, length, stride, old.type, &made.type)
                           : MPI_Type_vector(count, length, stride, old.type, &made.type));
    for (MPI_Aint i = 0; i < count; ++i) made.place_row(old, i * stride * (in_bytes ? 1 : old.extent()), length);
    return made;
  }

  Model indexed(const Model& old, bool in_bytes, bool one_length) {
    Model made;
    const int count = small();
    const int length = small();
    const MPI_Aint unit = in_bytes ? 1 : old.extent();
    int lengths[4];
    int places[4];
    MPI_Aint offsets[4];
    for (int i = 0, next = between(-2, 3); i < count; ++i) {
      lengths[i] = one_length ? length : small();
      places[i] = between(0, 5) == 0 ? between(-9, 9) : next;
      next = places[i] + lengths[i] + between(0, 2);
      offsets[i] = (places[i] * old.extent()) + (in_bytes ? between(0, 1) : 0);
      made.place_row(old, in_bytes ? offsets[i] : places[i] * unit, lengths[i]);
    }
    if (in_bytes) {
      CHECK_SUCCESS(one_length ? MPI_Type_create_hindexed_block(count, length, offsets, old.type, &made.type)
                               : MPI_Type_create_hindexed(count, lengths, offsets, old.type, &made.type));
    } else {
      CHECK_SUCCESS(one_length ? MPI_Type_create_indexed_block(count, length, places, old.type, &made.type)
                               : MPI_Type_indexed(count, lengths, places, old.type, &made.type));
    }
    return made;
  }

  Model structure(int depth) {
    Model made;
    const int count = small();
    int lengths[4];
    MPI_Aint offsets[4];
    MPI_Datatype types[4];
    MPI_Aint next = between(-8, 8);
    for (int i = 0; i < count; ++i) {
      const Model member = make(between(0, depth - 1));
      lengths[i] = small();
      offsets[i] = next;
      types[i] = member.type;
      made.place_row(member, next, lengths[i]);
      next += (lengths[i] * member.extent()) + (between(0, 1) * between(0, 9));
    }
    CHECK_SUCCESS(MPI_Type_create_struct(count, lengths, offsets, types, &made.type));
    std::for_each(types, types + count, release);
    return made;
  }

  Model resized(const Model& old) {
    const MPI_Aint extents[] = {0, -old.extent(), old.extent() / 2, old.extent() + between(0, 16), between(1, 64)};
    const MPI_Aint lower = between(0, 1) * between(-16, 16);
    Model made{.entries = old.entries, .marked = Bounds{lower, lower + extents[between(0, 4)]}};
    CHECK_SUCCESS(MPI_Type_create_resized(old.type, lower, made.extent(), &made.type));
    return made;
  }

  // Walks a whole array in the order of memory, and takes the items whose indices are all wanted.
  static Model select(const Model& old, int dimensions, const int* sizes, int order,
                      const std::function<bool(int dimension, int index)>& wanted) {
    Model made;
    MPI_Aint items = 1;
    for (int i = 0; i < dimensions; ++i) items *= sizes[i];
    for (MPI_Aint item = 0; item < items; ++item) {
      bool taken = true;
      for (int i = 0, rest = static_cast<int>(item); i < dimensions; ++i) {
        const int dimension = order == MPI_ORDER_FORTRAN ? i : dimensions - 1 - i;
        taken = taken && wanted(dimension, rest % sizes[dimension]);
        rest /= sizes[dimension];
      }
      if (taken) made.place(old, item * old.extent());
    }
    made.marked = Bounds{0, items * old.extent()};
    return made;
  }

  Model subarray(const Model& old) {
    const int dimensions = between(1, 3);
    const int order = between(0, 1) == 0 ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    int sizes[3];
    int lengths[3];
    int starts[3];
    for (int i = 0; i < dimensions; ++i) {
      sizes[i] = between(1, 4);
      lengths[i] = between(1, sizes[i]);
      starts[i] = between(0, sizes[i] - lengths[i]);
    }
    Model made = select(old, dimensions, sizes, order,
                        [&](int i, int index) { return index >= starts[i] && index < starts[i] + lengths[i]; });
    CHECK_SUCCESS(MPI_Type_create_subarray(dimensions, sizes, lengths, starts, order, old.type, &made.type));
    return made;
  }

  Model darray(const Model& old) {
    const int dimensions = between(1, 2);
    const int order = between(0, 1) == 0 ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    const int kinds[] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    int sizes[2];
    int distributions[2];
    int arguments[2];
    int blocks[2];
    int grid[2];
    int coordinates[2];
    int processes = 1;
    int rank = 0;
    for (int i = 0; i < dimensions; ++i) {
      sizes[i] = between(1, 9);
      distributions[i] = kinds[between(0, 2)];
      grid[i] = distributions[i] == MPI_DISTRIBUTE_NONE ? 1 : between(1, 3);
      const int usual = distributions[i] == MPI_DISTRIBUTE_CYCLIC ? 1 : (sizes[i] + grid[i] - 1) / grid[i];
      blocks[i] = usual + between(0, 2);
      arguments[i] = blocks[i] == usual ? MPI_DISTRIBUTE_DFLT_DARG : blocks[i];
      coordinates[i] = between(0, grid[i] - 1);
      processes *= grid[i];
      rank = (rank * grid[i]) + coordinates[i];
    }
    Model made = select(old, dimensions, sizes, order,
                        [&](int i, int index) { return index / blocks[i] % grid[i] == coordinates[i]; });
    CHECK_SUCCESS(MPI_Type_create_darray(processes, rank, dimensions, sizes, distributions, arguments, grid, order,
                                         old.type, &made.type));
    return made;
  }

  std::mt19937 random_;
};
