#include "libmpi/datatype/datatype.hpp"

#include "libmpi/datatype/pattern.hpp"
#include "libmpi/datatype/type_map_builder.hpp"
#include "libmpi/support/error.hpp"
#include "tests/unit/catch.hpp"

namespace mpid::datatype {
namespace {

Ref<Datatype> built(const Datatype& old, std::initializer_list<Block> blocks) {
  TypeMapBuilder builder;
  for (const Block& block : blocks) builder.add(old, block);
  return make_ref<Datatype>(builder.finish(), nullptr);
}

Ref<Datatype> one_byte() {
  return make_ref<Datatype>(TypeMap{.shape = {.bytes = 1}, .extent = 1, .true_extent = 1}, nullptr);
}

// It has every kind of pattern: listed and regular places, sizes and inner patterns.
Ref<Datatype> intricate() {
  const Ref<Datatype> record = built(*one_byte(), {{0, 3}, {4, 8}, {13, 1}});
  const Ref<Datatype> scattered = built(*one_byte(), {{9, 2}, {0, 2}, {5, 2}});
  TypeMapBuilder builder;
  builder.add(*record, {.displacement = 100, .length = 5});
  builder.add(*one_byte(), {.displacement = 90, .length = 4, .repeats = 6, .stride = -7});
  builder.add(*scattered, {.displacement = 0, .length = 2, .repeats = 2, .stride = 25});
  return make_ref<Datatype>(builder.finish(), nullptr);
}

std::vector<Count> offsets_of(const Datatype& type, Count skip, Count bytes) {
  std::vector<Count> offsets;
  type.for_each_run(skip, bytes, [&](Count offset, Count length) {
    for (Count i = 0; i < length; ++i) offsets.push_back(offset + i);
  });
  return offsets;
}

TEST_CASE("every piece of a stream is packed, unpacked and visited as that part of the whole") {
  const Ref<Datatype> type = intricate();
  const Count total = 2 * type->size();
  const std::vector<Count> whole = offsets_of(*type, 0, total);
  std::vector<std::byte> memory(2 * type->extent());
  for (std::size_t i = 0; i < memory.size(); ++i) memory[i] = static_cast<std::byte>((i % 251) + 1);

  for (Count begin = 0; begin < total; ++begin) {
    for (Count end = begin; end <= total; ++end) {
      std::vector<std::byte> expected;
      std::vector<std::byte> expected_memory(memory.size());
      for (Count i = begin; i < end; ++i) expected.push_back(expected_memory[whole[i]] = memory[whole[i]]);
      std::vector<std::byte> piece(end - begin);
      std::vector<std::byte> target(memory.size());
      type->pack(memory.data(), begin, piece);
      type->unpack(target.data(), begin, expected);
      const bool same_places =
          offsets_of(*type, begin, end - begin) == std::vector(whole.begin() + begin, whole.begin() + end);
      if (piece != expected || target != expected_memory || !same_places) FAIL("bytes " << begin << " to " << end);
    }
  }
}

TEST_CASE("a far offset in a stream is reached at once") {
  const Count many = Count{1} << 40;
  const Ref<Datatype> type = built(*built(*one_byte(), {{0, 1}, {2, 2}}), {{.repeats = many, .stride = 10}});
  CHECK(offsets_of(*type, (3 * many) - 2, 2) == std::vector<Count>{(10 * many) - 8, (10 * many) - 7});
}

TEST_CASE("regular lists and repeats of repeats become one repeat, and adjacent blocks one run") {
  const Ref<Datatype> listed = built(*one_byte(), {{0, 2}, {5, 2}, {10, 2}});
  const Ref<Datatype> repeated = built(*listed, {{.repeats = 4, .stride = 15}});
  const Pattern& pattern = *repeated->map().shape.pattern;
  CHECK((pattern.count == 12 && pattern.stride == 5 && pattern.offsets.empty() && pattern.only_runs()));
  CHECK(built(*one_byte(), {{3, 2}, {5, 4}, {9, 1, 3, 1}})->dense());
}

TEST_CASE("a decoded type has the places and bounds of the one that was encoded") {
  const Ref<Datatype> type = intricate();
  const std::vector<std::byte> encoded = encode(*type);
  const Ref<Datatype> copy = decode(encoded);
  CHECK(offsets_of(*copy, 0, 3 * copy->size()) == offsets_of(*type, 0, 3 * type->size()));
  CHECK(copy->span(3).bytes == type->span(3).bytes);
  CHECK_THROWS_AS(decode(std::span{encoded}.first(encoded.size() - 8)), MpiError);
}

}  // namespace
}  // namespace mpid::datatype
