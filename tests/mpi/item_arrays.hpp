// Data for tests of collectives: items of two words, whose values follow from a key, in one of three layouts.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "check.h"

inline std::uint32_t scramble(std::uint32_t first, std::uint32_t second) {
  const std::uint64_t product = (((std::uint64_t{first} << 32) | second) + 1) * 0x9e3779b97f4a7c15U;
  return ((product ^ (product >> 29)) * 0xbf58476d1ce4e5b9U) >> 32;
}

// The map x -> factor * x + term.
struct Item {
  std::uint32_t factor;
  std::uint32_t term;
};

inline Item item_of(int key, int index) { return {scramble(key, index) | 1, scramble(index, ~key)}; }
inline Item add(Item left, Item right) { return {left.factor + right.factor, left.term + right.term}; }
// Associative, but far from commutative.
inline Item compose(Item left, Item right) {
  return {left.factor * right.factor, (left.factor * right.term) + left.term};
}

// Two MPI_UINT32_T; one contiguous type; or words 1 and 3 out of five.
enum class Spacing : std::uint8_t { words, pairs, gaps };

inline MPI_Datatype type_of(Spacing spacing) {
  static const std::array<MPI_Datatype, 3> types = [] {
    std::array<MPI_Datatype, 3> made{MPI_UINT32_T};
    const int places[] = {1, 3};
    MPI_Datatype two_words;
    CHECK_SUCCESS(MPI_Type_contiguous(2, MPI_UINT32_T, &made[1]));
    CHECK_SUCCESS(MPI_Type_create_indexed_block(2, 1, places, MPI_UINT32_T, &two_words));
    CHECK_SUCCESS(MPI_Type_create_resized(two_words, 0, 5 * sizeof(std::uint32_t), &made[2]));
    CHECK_SUCCESS(MPI_Type_commit(&made[1]));
    CHECK_SUCCESS(MPI_Type_commit(&made[2]));
    return made;
  }();
  return types[static_cast<int>(spacing)];
}

inline int word_of(Spacing spacing, int item, int half) {
  return spacing == Spacing::gaps ? (5 * item) + 1 + (2 * half) : (2 * item) + half;
}

// For the spacings whose type is a whole item.
inline MPI_Op composition() {
  static MPI_Op op = MPI_OP_NULL;
  // NOLINTNEXTLINE(readability-non-const-parameter)
  const auto function = [](void* in, void* inout, int* count, MPI_Datatype* type) {
    const Spacing spacing = *type == type_of(Spacing::gaps) ? Spacing::gaps : Spacing::pairs;
    const auto* left = static_cast<const std::uint32_t*>(in);
    auto* right = static_cast<std::uint32_t*>(inout);
    for (int item = 0; item < *count; ++item) {
      const int factor = word_of(spacing, item, 0);
      const int term = word_of(spacing, item, 1);
      const Item result = compose({left[factor], left[term]}, {right[factor], right[term]});
      right[factor] = result.factor;
      right[term] = result.term;
    }
  };
  if (op == MPI_OP_NULL) CHECK_SUCCESS(MPI_Op_create(function, 0, &op));
  return op;
}

struct Block {
  int first;
  int items;
  int key;
  bool arrives = true;
};

// Words that hold no item keep their first value, up to one item past the end.
class ItemArray {
 public:
  ItemArray() = default;
  ItemArray(Spacing spacing, int items) : spacing_(spacing), words_(word_of(spacing, items + 1, 0), 0xababababU) {}

  void* at(int item) { return words_.data() + (byte_offset(item) / sizeof(std::uint32_t)); }
  int byte_offset(int item) const { return item * (spacing_ == Spacing::gaps ? 20 : 8); }
  int count(int items) const { return spacing_ == Spacing::words ? 2 * items : items; }
  MPI_Datatype type() const { return type_of(spacing_); }

  void set(int index, Item item) {
    words_[word_of(spacing_, index, 0)] = item.factor;
    words_[word_of(spacing_, index, 1)] = item.term;
  }
  void fill(const Block& block) {
    for (int index = 0; block.arrives && index < block.items; ++index)
      set(block.first + index, item_of(block.key, index));
  }
  void spoil() { std::fill(words_.begin(), words_.end(), 0x51515151U); }
  void copy_values(const ItemArray& other) { std::copy(other.words_.begin(), other.words_.end(), words_.begin()); }

  bool equals(const ItemArray& other, std::size_t items) const {
    if (items == SIZE_MAX) return words_ == other.words_;
    return std::equal(words_.begin(), words_.begin() + word_of(spacing_, static_cast<int>(items), 0),
                      other.words_.begin());
  }

 private:
  Spacing spacing_ = Spacing::words;
  std::vector<std::uint32_t> words_;
};
