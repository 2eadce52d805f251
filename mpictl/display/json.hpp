// A JSON value to print. nlohmann-json holds it, behind this header.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace mpid {

class Json {
 public:
  Json();                         // null
  Json(const std::string& text);  // bytes that are not UTF-8 become U+FFFD
  static Json number(std::uint64_t value);
  static Json real(double value);
  static Json boolean(bool value);
  static Json array();
  static Json object();

  Json& push(const Json& element);
  Json& set(const std::string& key, const Json& value);  // keys keep their order

  std::string text() const;  // indented, in ASCII, with a final newline

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;  // copies share it
};

}  // namespace mpid
