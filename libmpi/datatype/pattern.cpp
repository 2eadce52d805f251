#include "libmpi/datatype/pattern.hpp"

#include <utility>

namespace mpid::datatype {
namespace {

bool is_continued_by(const Pattern& pattern, Count stride) {
  Count length = 0;
  return pattern.uniform_items() && pattern.offsets.empty() &&
         !__builtin_mul_overflow(pattern.count, pattern.stride, &length) && length == stride;
}

template <class Relation>
bool all_neighbours(const std::vector<Shape>& items, const Relation& related) {
  return std::equal(items.begin(), items.end() - 1, items.begin() + 1, related);
}

void set_offsets(Pattern& pattern, const std::vector<Shape>& items) {
  pattern.stride = items[1].offset - items[0].offset;
  if (all_neighbours(items, [&](const Shape& a, const Shape& b) { return b.offset - a.offset == pattern.stride; })) {
    return;
  }
  pattern.offsets.reserve(items.size());
  for (const Shape& item : items) pattern.offsets.push_back(item.offset - items[0].offset);
}

void set_sizes(Pattern& pattern, const std::vector<Shape>& items) {
  pattern.item_bytes = items[0].bytes;
  if (all_neighbours(items, [](const Shape& a, const Shape& b) { return a.bytes == b.bytes; })) return;
  pattern.starts.reserve(items.size() + 1);
  pattern.starts.push_back(0);
  for (const Shape& item : items) pattern.starts.push_back(pattern.starts.back() + item.bytes);
}

void set_inners(Pattern& pattern, const std::vector<Shape>& items) {
  if (all_neighbours(items, [](const Shape& a, const Shape& b) { return a.pattern == b.pattern; })) {
    pattern.inner = items[0].pattern;
    return;
  }
  pattern.inners.reserve(items.size());
  for (const Shape& item : items) pattern.inners.push_back(item.pattern);
}

}  // namespace

Shape repeat(const Shape& shape, Count count, Count stride) {
  if (count == 0 || shape.bytes == 0) return {};
  if (count == 1) return shape;
  Shape repeated{.offset = shape.offset, .bytes = count * shape.bytes};
  if (shape.pattern == nullptr && stride == shape.bytes) return repeated;

  Pattern pattern{.count = count, .stride = stride, .item_bytes = shape.bytes, .inner = shape.pattern};
  if (shape.pattern != nullptr && is_continued_by(*shape.pattern, stride)) {
    pattern = *shape.pattern;
    pattern.count *= count;
  }
  repeated.pattern = std::make_shared<const Pattern>(std::move(pattern));
  return repeated;
}

void ShapeList::append(Shape shape) {
  if (shape.bytes == 0) return;
  if (!items_.empty()) {
    Shape& last = items_.back();
    if (last.pattern == nullptr && shape.pattern == nullptr && last.offset + last.bytes == shape.offset) {
      last.bytes += shape.bytes;
      return;
    }
  }
  items_.push_back(std::move(shape));
}

Shape ShapeList::finish() const {
  if (items_.empty()) return {};
  if (items_.size() == 1) return items_[0];
  auto pattern = std::make_shared<Pattern>();
  pattern->count = std::ssize(items_);
  set_offsets(*pattern, items_);
  set_sizes(*pattern, items_);
  set_inners(*pattern, items_);
  return {.offset = items_[0].offset, .bytes = pattern->start_of(pattern->count), .pattern = pattern};
}

}  // namespace mpid::datatype
