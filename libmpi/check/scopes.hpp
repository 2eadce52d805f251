// The variables that the callers of MPI can see, and where they lie now.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "libmpi/check/dwarf.hpp"

namespace mpid::check {

struct Variable {
  const char* name;
  Dwarf_Die type;
  std::uintptr_t address;
  std::uint64_t bytes;
  bool is_of_direct_caller;
};

class Scopes {
 public:
  // Those with a fixed size and a fixed place in memory, of the innermost few frames and of their source files.
  std::vector<Variable> find_variables();

  // Whether the source of the statement that has called MPI can be read, and has the bare name as an argument.
  bool is_argument(std::string_view name) const;

 private:
  enum class Base : std::uint8_t { none, module, frame_address, frame_pointer, stack_pointer };
  struct Location {
    Base base{};
    std::uintptr_t offset = 0;
  };
  struct Declaration {
    Variable variable;
    Location location;
  };
  // What one return address can see.
  struct View {
    std::vector<Declaration> declarations;
    std::string source;
    int line = 0;
    bool is_in_mpi = false;
  };

  const View& view_at(std::uintptr_t address);
  Dwarf* open(const std::string& file);
  static Location locate(Dwarf_Die die, unsigned attribute, Dwarf_Addr code, Location frame_base);
  static void collect(Dwarf_Die scope, Dwarf_Addr code, Location frame_base, View& view);

  std::map<std::string, Dwarf*> files_;  // null for one without debug information
  std::map<std::uintptr_t, View> views_;
  const View* direct_caller_ = nullptr;
};

}  // namespace mpid::check
