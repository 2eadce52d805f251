#include "libmpi/datatype/gpu_type.hpp"

#include <unordered_map>

#include "libmpi/datatype/datatype.hpp"
#include "libmpi/datatype/pattern.hpp"

namespace mpid::datatype {
namespace {

using memory::PatternTable;

class TableWriter {
 public:
  explicit TableWriter(PatternTable& table) : table_(table) {}

  // Returns where it stands. A pattern that several share is written once.
  Count add(const Pattern* pattern) {
    if (pattern == nullptr) return 0;
    if (const auto known = written_.find(pattern); known != written_.end()) return known->second;
    const std::size_t first = table_.words.size();
    const Count place = end();
    table_.words.resize(first + PatternTable::words_of_pattern);
    const auto set = [&](PatternTable::Word word, Count value) { table_.words[first + word] = value; };
    set(PatternTable::count, pattern->count);
    set(PatternTable::stride, pattern->stride);
    set(PatternTable::item_bytes, pattern->item_bytes);
    set(PatternTable::offsets, add_lengths(pattern->offsets));
    set(PatternTable::starts, add_lengths(pattern->starts));
    set(PatternTable::inner, add(pattern->inner.get()));
    std::vector<Count> inners;
    inners.reserve(pattern->inners.size());
    for (const auto& inner : pattern->inners) inners.push_back(add(inner.get()));
    set(PatternTable::inners, add_list(inners));
    table_.all_lengths |= pattern->stride | pattern->item_bytes;
    return written_[pattern] = place;
  }

 private:
  Count end() const { return std::ssize(table_.words) * Count{sizeof(Count)}; }

  Count add_list(const std::vector<Count>& list) {
    const Count place = list.empty() ? 0 : end();
    table_.words.insert(table_.words.end(), list.begin(), list.end());
    return place;
  }

  Count add_lengths(const std::vector<Count>& list) {
    for (const Count length : list) table_.all_lengths |= length;
    return add_list(list);
  }

  PatternTable& table_;
  std::unordered_map<const Pattern*, Count> written_;
};

}  // namespace

GpuType::GpuType(const Datatype& type) : ScatteredLayout(type.size()), type_(type) {}

const Object* GpuType::owner() const { return &type_; }

std::span<std::byte> GpuType::span_of(const std::byte* base, Count items) const {
  const Datatype::Span span = type_.span(items);
  return {Datatype::displaced(base, span.offset), static_cast<std::size_t>(span.bytes)};
}

void GpuType::for_each_run(const std::byte* base, std::uint64_t offset, std::uint64_t bytes, Visitor visit) const {
  type_.for_each_run(static_cast<Count>(offset), static_cast<Count>(bytes),
                     [&](Count start, Count length) { visit(Datatype::displaced(base, start), length); });
}

PatternTable GpuType::make_table() const {
  const Shape& shape = type_.map().shape;
  const Pattern endless{.stride = type_.extent(), .item_bytes = shape.bytes, .inner = shape.pattern};
  PatternTable table{.first_byte = shape.offset};
  TableWriter{table}.add(&endless);
  return table;
}

}  // namespace mpid::datatype
