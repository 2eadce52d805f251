// Turns the messages of rank_wire.hpp into frames and back.
//
// Numbers have their own width, in the machine's byte order. Strings and vectors start with a 4-byte count, and a
// nested message travels as a string, so that it too can gain fields.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "mpid/base/rank_wire.hpp"
#include "mpid/base/result.hpp"

namespace mpid::wire {

class Writer {
 public:
  void operator()(auto&... values) { (put(values), ...); }
  std::string bytes;

 private:
  void put(std::string& text) {
    put_count(text.size());
    bytes += text;
  }
  template <class T>
  void put(std::vector<T>& values) {
    put_count(values.size());
    for (T& value : values) put(value);
  }
  template <class T>
  void put(T& value) {
    if constexpr (std::is_class_v<T>) {
      Writer nested;
      value.fields(nested);
      put(nested.bytes);
    } else {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
  }
  void put_count(std::size_t count) {
    auto narrow = static_cast<std::uint32_t>(count);
    put(narrow);
  }
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}
  void operator()(auto&... values) { ((rest_.empty() ? void() : get(values)), ...); }
  bool damaged() const { return damaged_; }

 private:
  void get(std::string& text) { text = take(get_count()); }
  void get(bool& flag) { flag = take(1) != std::string_view{"\0", 1}; }
  template <class T>
  void get(std::vector<T>& values) {
    for (std::uint32_t count = get_count(); count > 0 && !damaged_; --count) get(values.emplace_back());
  }
  template <class T>
  void get(T& value) {
    if constexpr (std::is_class_v<T>) {
      Reader nested{take(get_count())};
      value.fields(nested);
      damaged_ |= nested.damaged_;
    } else if (const std::string_view bytes = take(sizeof value); !damaged_) {
      std::memcpy(&value, bytes.data(), sizeof value);
    }
  }
  std::uint32_t get_count() {
    std::uint32_t count = 0;
    get(count);
    return count;
  }
  std::string_view take(std::size_t count) {
    damaged_ |= count > rest_.size();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest_;
  bool damaged_ = false;
};

// The fields alone, for any type with a fields() member.
template <class Message>
std::string encode_fields(Message message) {
  Writer writer;
  message.fields(writer);
  return std::move(writer.bytes);
}

template <class Message>
Result<Message> decode_fields(std::string_view fields) {
  Message message;
  Reader reader{fields};
  message.fields(reader);
  if (reader.damaged()) return Error{"a message is cut short"};
  return message;
}

struct Frame {
  Kind kind{};
  std::string fields;
};

std::string encode_frame(const Frame& frame);

template <class Message>
std::string encode(Message message) {
  return encode_frame({Message::kind, encode_fields(std::move(message))});
}

// Removes the first frame from `received`, if all of it is there. Fails on an empty or oversized one.
Result<std::optional<Frame>> take_frame(std::string& received);

}  // namespace mpid::wire
