// Names for addresses, from symbol tables and debug information (elfutils).
#pragma once

#include <elfutils/libdwfl.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "mpid/protocol/stacks.pb.h"

namespace mpid {

// The files that are, or would be, loaded into one process.
using Image = std::unique_ptr<Dwfl, decltype(&::dwfl_end)>;
Image new_image();

// Any of these may be empty.
struct Location {
  std::string library;  // or program, without its folder
  std::string function;
  std::string line;  // "solver.c:12"

  bool is_in_mpi() const { return library.starts_with("libmpi"); }
  bool is_in_system() const;
  std::string text() const;
};

Location locate(Dwfl* image, Dwarf_Addr address);

class CallSiteFinder {
 public:
  // The innermost of the callers that has a line number, or else the innermost.
  std::string find(const protocol::Lookup::Callers& callers);

 private:
  class File {
   public:
    explicit File(const std::string& path);
    Location locate(Dwarf_Addr address) const;

   private:
    struct Function {
      Dwarf_Addr first;
      Dwarf_Addr end;
      const char* name;
    };

    Image image_;
    std::vector<Function> functions_;  // sorted, since libdw reads all symbols for each address
  };

  std::map<std::string, File> files_;
};

}  // namespace mpid
