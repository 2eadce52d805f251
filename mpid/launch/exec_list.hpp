#pragma once

#include <string>
#include <vector>

namespace mpid {

// Words in the form that exec takes.
class ExecList {
 public:
  explicit ExecList(std::vector<std::string> words) : words_(std::move(words)) {
    for (std::string& word : words_) pointers_.push_back(word.data());
    pointers_.push_back(nullptr);
  }
  ExecList(const ExecList&) = delete;

  char* const* pointers() const { return pointers_.data(); }

 private:
  std::vector<std::string> words_;
  std::vector<char*> pointers_;
};

}  // namespace mpid
