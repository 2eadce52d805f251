#pragma once

#include <cstdlib>
#include <fstream>
#include <string>

#include "mpid/containment/remove_tree.hpp"
#include "tests/unit/catch.hpp"

namespace mpid {

// A folder that lasts as long as this object. Include remove_tree.hpp in the test too, so that its library is linked.
class ScratchFolder {
 public:
  ScratchFolder() { REQUIRE(::mkdtemp(path_.data()) != nullptr); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { static_cast<void>(remove_tree(path_)); }

  const std::string& path() const { return path_; }

  // Returns the file's path.
  std::string write(const std::string& name, const std::string& text) const {
    std::string file = path_ + "/" + name;
    std::ofstream{file} << text;
    return file;
  }

 private:
  std::string path_ = "/tmp/mpid-test-XXXXXX";
};

}  // namespace mpid
