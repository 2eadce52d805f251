#include "libmpi/datatype/signature.hpp"

#include <algorithm>

#include "libmpi/support/error.hpp"

namespace mpid::datatype {
namespace {

using Measure = Count (*)(const Datatype&);

Count in_bytes(const Datatype& type) { return type.size(); }
Count in_elements(const Datatype& type) { return type.map().elements; }

// Converts the length of a prefix of the stream between bytes and elements. It counts whole items first, and then
// descends into the item in which the prefix ends.
std::optional<Count> convert(const Datatype& type, Count amount, Measure from, Measure to) {
  Count result = 0;
  if (__builtin_mul_overflow(amount / from(type), to(type), &result)) return std::nullopt;
  amount %= from(type);
  for (const Datatype* broken = &type; amount != 0;) {
    if (broken->map().members.empty()) return std::nullopt;
    for (const Member& member : broken->map().members) {
      const Count whole = std::min(member.count, amount / from(*member.type));
      amount -= whole * from(*member.type);
      result += whole * to(*member.type);
      broken = member.type.get();
      if (whole < member.count) break;
    }
  }
  return result;
}

}  // namespace

void for_each_element(const Datatype& type, Count count, ElementVisitor visit) {
  if (count == 0 || type.size() == 0) return;
  const std::vector<Member>& members = type.map().members;
  if (type.made_of() != nullptr && type.made_of()->map().members.empty()) {
    return visit(*type.made_of(), count * type.map().elements);
  }
  if (members.size() == 1) return for_each_element(*members[0].type, count * members[0].count, visit);
  for (Count i = 0; i < count; ++i) {
    for (const Member& member : members) for_each_element(*member.type, member.count, visit);
  }
}

std::optional<Count> elements_in(const Datatype& type, Count bytes) {
  if (type.size() == 0) return bytes == 0 ? std::optional<Count>{0} : std::nullopt;
  return convert(type, bytes, in_bytes, in_elements);
}

Count bytes_of_elements(const Datatype& type, Count elements) {
  if (elements < 0) fail(ErrorCode::count, "the count {} is negative", elements);
  if (type.size() == 0) return 0;
  const std::optional<Count> bytes = convert(type, elements, in_elements, in_bytes);
  if (!bytes) fail(ErrorCode::count, "{} elements are more than memory can hold", elements);
  return *bytes;
}

}  // namespace mpid::datatype
