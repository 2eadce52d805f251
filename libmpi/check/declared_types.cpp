#include "libmpi/check/declared_types.hpp"

#include "libmpi/datatype/signature.hpp"

namespace mpid::check {
namespace {

using datatype::Datatype;
using datatype::Family;

constexpr Count max_items = 4;
constexpr Count max_elements = 256;
constexpr Count max_elements_of_mixed_type = 1 << 16;

Count size_of(Dwarf_Die type) { return static_cast<Count>(libdw().size_of(type)); }

bool is_unsigned(datatype::Scalar scalar) {
  return scalar >= datatype::Scalar::uint8 && scalar <= datatype::Scalar::uint64;
}

// A complex number is two real ones, on either side. Only C's integers have a sign to get wrong.
bool fits_scalar(Dwarf_Die type, Count offset, const Datatype& element) {
  const datatype::Predefined& named = *element.predefined();
  const Dwarf_Word encoding = libdw().number(type, DW_AT_encoding).value_or(0);
  const Count bytes = size_of(type) / (encoding == DW_ATE_complex_float ? 2 : 1);
  if (bytes <= 1) return true;
  if (offset % bytes != 0 || element.size() / (named.family == Family::complex ? 2 : 1) != bytes) return false;
  const bool is_real = encoding == DW_ATE_float || encoding == DW_ATE_complex_float;
  if (is_real != (named.family == Family::real || named.family == Family::complex)) return false;
  const bool has_sign_to_match = named.family == Family::c_integer && libdw().dwarf_tag(&type) == DW_TAG_base_type &&
                                 (encoding == DW_ATE_signed || encoding == DW_ATE_unsigned);
  return !has_sign_to_match || is_unsigned(named.scalar) == (encoding == DW_ATE_unsigned);
}

// What is declared at that offset, if the element does not fit it.
std::optional<std::string> find_misfit(Dwarf_Die type, Count offset, const Datatype& element) {
  const Libdw& dw = libdw();
  const int tag = dw.dwarf_tag(&type);
  if (tag == DW_TAG_array_type) {
    const std::optional<Dwarf_Die> item = dw.type_of(type);
    return item && size_of(*item) > 0 ? find_misfit(*item, offset % size_of(*item), element) : std::nullopt;
  }
  if (tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type) {
    if (fits_scalar(type, offset, element)) return std::nullopt;
    const char* name = dw.dwarf_diename(&type);
    return fmt::format("{}{}", offset != 0 ? "the middle of " : "", name != nullptr ? name : "enum");
  }
  if (tag != DW_TAG_structure_type && tag != DW_TAG_class_type) return std::nullopt;
  std::optional<std::string> misfit = "padding";
  bool fits = false;
  dw.for_each_child(type, [&](Dwarf_Die& member) {
    if (dw.dwarf_tag(&member) != DW_TAG_member && dw.dwarf_tag(&member) != DW_TAG_inheritance) return;
    const std::optional<Dwarf_Word> start = dw.number(member, DW_AT_data_member_location);
    const std::optional<Dwarf_Die> inner = dw.type_of(member);
    if (!start || !inner || size_of(*inner) == 0 || dw.number(member, DW_AT_bit_size)) {
      fits = true;  // nothing is known of bit fields and the like
    } else if (const Count within = offset - static_cast<Count>(*start); within >= 0 && within < size_of(*inner)) {
      Dwarf_Die own = *inner;
      const bool is_one_letter =
          size_of(own) == 1 && dw.dwarf_tag(&own) == DW_TAG_base_type;  // too small to be storage
      misfit = is_one_letter ? "a single byte" : find_misfit(own, within, element);
      fits |= !misfit;
    }
  });
  return fits ? std::nullopt : misfit;
}

}  // namespace

std::string compare_with_type(const watch::Part& part, const Declared& declared) {
  const Datatype& type = *part.type;
  Dwarf_Die item = declared.type;
  const Count bytes = size_of(item);
  // What follows a structure need not be more of them.
  const bool repeats = declared.is_pointee && libdw().dwarf_tag(&item) == DW_TAG_base_type;
  if (bytes == 0 || (type.made_of() == nullptr && type.map().elements > max_elements_of_mixed_type)) return {};
  std::string mistake;
  Count position = 0;
  Count elements = 0;
  const auto compare = [&](const Datatype& element, Count count) {
    for (Count index = 0; index < count && elements < max_elements && mistake.empty(); ++index, ++elements) {
      Count offset = declared.offset;
      type.for_each_run(position + (index * element.size()), 1, [&](Count at, Count /*bytes*/) { offset += at; });
      if (element.size() == 1 || element.predefined()->family == Family::other || offset < 0 ||
          (offset >= bytes && !repeats))
        continue;
      if (const std::optional<std::string> misfit = find_misfit(item, offset % bytes, element)) {
        mistake = fmt::format("a datatype does not fit its buffer: it has {} where `{}` {} {}{}",
                              element.predefined()->name, declared.name, declared.is_pointee ? "points to" : "has",
                              *misfit, offset != 0 ? fmt::format(", at byte {}", offset) : "");
      }
    }
    position += count * element.size();
  };
  datatype::for_each_element(type, std::min(part.count * part.blocks, max_items), compare);
  return mistake;
}

}  // namespace mpid::check
