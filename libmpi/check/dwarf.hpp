// The functions of libdw (elfutils) that read the program's debug information. Only --check loads them.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <optional>

#include "libmpi/support/function_ref.hpp"
#include "mpid/base/shared_library.hpp"

namespace mpid::check {

struct Libdw {
  SharedLibrary library{"libdw.so.1"};
  MPID_IMPORT(dwarf_aggregate_size);
  MPID_IMPORT(dwarf_attr_integrate);
  MPID_IMPORT(dwarf_begin);
  MPID_IMPORT(dwarf_child);
  MPID_IMPORT(dwarf_decl_line);
  MPID_IMPORT(dwarf_diename);
  MPID_IMPORT(dwarf_formref_die);
  MPID_IMPORT(dwarf_formstring);
  MPID_IMPORT(dwarf_formudata);
  MPID_IMPORT(dwarf_get_units);
  MPID_IMPORT(dwarf_getlocation_addr);
  MPID_IMPORT(dwarf_getsrc_die);
  MPID_IMPORT(dwarf_haspc);
  MPID_IMPORT(dwarf_lineno);
  MPID_IMPORT(dwarf_linesrc);
  MPID_IMPORT(dwarf_peel_type);
  MPID_IMPORT(dwarf_siblingof);
  MPID_IMPORT(dwarf_tag);

  std::optional<Dwarf_Word> number(Dwarf_Die die, unsigned name) const {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &value) == 0 ? std::optional{value}
                                                                                      : std::nullopt;
  }

  // Without typedefs and qualifiers. None for void.
  std::optional<Dwarf_Die> type_of(Dwarf_Die die) const {
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    if (dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &type) == nullptr) return std::nullopt;
    return dwarf_peel_type(&type, &type) == 0 ? std::optional{type} : std::nullopt;
  }

  // 0 if it is not a constant.
  Dwarf_Word size_of(Dwarf_Die type) const {
    Dwarf_Word bytes = 0;
    return dwarf_aggregate_size(&type, &bytes) == 0 ? bytes : 0;
  }

  void for_each_child(Dwarf_Die parent, FunctionRef<void(Dwarf_Die&)> visit) const {
    Dwarf_Die child;
    for (int result = dwarf_child(&parent, &child); result == 0; result = dwarf_siblingof(&child, &child)) visit(child);
  }
};

inline const Libdw& libdw() {
  static const Libdw& functions = *new Libdw;
  return functions;
}

}  // namespace mpid::check
