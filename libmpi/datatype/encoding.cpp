// A datatype on the wire, in 64-bit words:
//
//   offset, size, lower bound, extent, true lower bound, true extent, the TypeId of made_of() or 0
//   the patterns, inner ones first, each once: count, stride, item bytes, inner, offsets[], starts[], inners[]
//
// An array is its length and its values. Patterns are known by their number, from 1; 0 is a run. The last is the root.
#include <algorithm>
#include <cstring>
#include <unordered_map>
#include <utility>

#include "libmpi/datatype/datatype.hpp"
#include "libmpi/datatype/pattern.hpp"
#include "libmpi/datatype/scalars.hpp"
#include "libmpi/support/error.hpp"

namespace mpid::datatype {
namespace {

class Encoder {
 public:
  explicit Encoder(const Datatype& type) {
    const TypeMap& map = type.map();
    const Count made_of = map.made_of == nullptr ? 0 : static_cast<Count>(map.made_of->predefined()->id);
    words_ = {map.shape.offset,     map.shape.bytes, map.lower_bound, map.extent,
              map.true_lower_bound, map.true_extent, made_of};
    put(map.shape.pattern.get());
  }

  std::span<const std::byte> bytes() const { return std::as_bytes(std::span{words_}); }

 private:
  Count put(const Pattern* pattern) {
    if (pattern == nullptr) return 0;
    if (const auto known = numbers_.find(pattern); known != numbers_.end()) return known->second;
    const Count inner = put(pattern->inner.get());
    std::vector<Count> inners;
    inners.reserve(pattern->inners.size());
    for (const auto& each : pattern->inners) inners.push_back(put(each.get()));
    words_.insert(words_.end(), {pattern->count, pattern->stride, pattern->item_bytes, inner});
    put(pattern->offsets);
    put(pattern->starts);
    put(inners);
    return numbers_.emplace(pattern, std::ssize(numbers_) + 1).first->second;
  }

  void put(const std::vector<Count>& values) {
    words_.push_back(std::ssize(values));
    words_.insert(words_.end(), values.begin(), values.end());
  }

  std::vector<Count> words_;
  std::unordered_map<const Pattern*, Count> numbers_;
};

class Decoder {
 public:
  explicit Decoder(std::span<const std::byte> encoded) : rest_(encoded) {}

  TypeMap take_map() {
    TypeMap map{.shape = {.offset = take(), .bytes = take()},
                .lower_bound = take(),
                .extent = take(),
                .true_lower_bound = take(),
                .true_extent = take()};
    if (const Count id = take(); id != 0) map.made_of = &predefined_type(static_cast<TypeId>(id));
    while (!rest_.empty()) patterns_.push_back(take_pattern());
    map.shape.pattern = patterns_.back();
    return map;
  }

 private:
  static void require(bool intact) {
    if (!intact) fail(ErrorCode::intern, "another process sent a damaged datatype");
  }

  Count take() {
    require(rest_.size() >= sizeof(Count));
    return load_unaligned<Count>(std::exchange(rest_, rest_.subspan(sizeof(Count))).data());
  }

  std::vector<Count> take_array() {
    const auto length = static_cast<std::size_t>(take());
    require(length <= rest_.size() / sizeof(Count));
    std::vector<Count> values(length);
    std::generate(values.begin(), values.end(), [this] { return take(); });
    return values;
  }

  const std::shared_ptr<const Pattern>& numbered(Count number) const {
    require(number >= 0 && number < std::ssize(patterns_));
    return patterns_[number];
  }

  std::shared_ptr<const Pattern> take_pattern() {
    auto pattern = std::make_shared<Pattern>();
    pattern->count = take();
    pattern->stride = take();
    pattern->item_bytes = take();
    pattern->inner = numbered(take());
    pattern->offsets = take_array();
    pattern->starts = take_array();
    for (const Count number : take_array()) pattern->inners.push_back(numbered(number));
    return pattern;
  }

  std::span<const std::byte> rest_;
  std::vector<std::shared_ptr<const Pattern>> patterns_{nullptr};
};

}  // namespace

std::vector<std::byte> encode(const Datatype& type) {
  const Encoder encoder{type};
  return {encoder.bytes().begin(), encoder.bytes().end()};
}

Ref<Datatype> decode(std::span<const std::byte> encoded) {
  Ref<Datatype> type = make_ref<Datatype>(Decoder{encoded}.take_map(), nullptr);
  type->commit();
  return type;
}

}  // namespace mpid::datatype
