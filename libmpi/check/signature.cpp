#include "libmpi/check/signature.hpp"

namespace mpid::check {
namespace {

using datatype::Datatype;

// The scalars are the digits of a number in a large odd base, so sequences can be joined and repeated without a walk.
struct Sequence {
  Sequence then(const Sequence& next) const {
    return {(hash * next.shift) + next.hash, shift * next.shift, bytes + next.bytes, is_untyped || next.is_untyped};
  }
  Sequence times(Count count) const {
    Sequence result;
    for (Sequence power = *this; count > 0; count /= 2, power = power.then(power)) {
      if (count % 2 != 0) result = result.then(power);
    }
    return result;
  }

  std::uint64_t hash = 0;
  std::uint64_t shift = 1;
  std::uint64_t bytes = 0;
  bool is_untyped = false;
};

// The first `bytes` of a stream of `type`, or less if they end inside a scalar.
Sequence first_bytes(const Datatype& type, Count bytes) {
  constexpr std::uint64_t base = 0x9e3779b97f4a7c15;
  if (bytes == 0) return {};
  const Datatype& item = type.made_of() != nullptr ? *type.made_of() : type;
  if (item.map().members.empty()) {
    const datatype::Predefined& element = *item.predefined();
    const auto scalar_bytes =
        static_cast<std::uint64_t>(item.size()) / (element.family == datatype::Family::complex ? 2 : 1);
    const bool is_untyped = element.id == datatype::TypeId::byte || element.id == datatype::TypeId::packed;
    const Sequence scalar{(2 * static_cast<std::uint64_t>(element.scalar)) + 1, base, scalar_bytes, is_untyped};
    return scalar.times(bytes / static_cast<Count>(scalar_bytes));
  }
  const auto within_item = [&](Count left) {
    Sequence sequence;
    for (const datatype::Member& member : item.map().members) {
      const Count taken = std::min(left, member.count * member.type->size());
      sequence = sequence.then(first_bytes(*member.type, taken));
      left -= taken;
    }
    return sequence;
  };
  const Sequence whole = bytes >= item.size() ? within_item(item.size()).times(bytes / item.size()) : Sequence{};
  return whole.then(within_item(bytes % item.size()));
}

Signature signature_of_first(const watch::Part& part, Count bytes) {
  const Sequence sequence = bytes == 0 ? Sequence{} : first_bytes(*part.type, bytes);
  return {sequence.hash, sequence.bytes, sequence.is_untyped};
}

}  // namespace

Signature signature_of(const watch::Part& part) { return signature_of_first(part, part.bytes()); }

bool starts_with(const watch::Part& part, const Signature& start) {
  const auto bytes = static_cast<Count>(start.bytes);
  return bytes <= part.bytes() && (start.is_untyped || signature_of_first(part, bytes).agrees_with(start));
}

}  // namespace mpid::check
