#include "tests/gpu/stand_in/ptx.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include "libmpi/datatype/scalars.hpp"

namespace stand_in {
namespace {

using mpid::datatype::Real16;

constexpr std::uint64_t undefined = 0xdead'beef'dead'beef;
constexpr const char* special_registers[] = {"%tid.x", "%ntid.x", "%ctaid.x", "%nctaid.x"};

std::vector<std::string> words_of(std::string text, const std::string& separators) {
  std::ranges::replace_if(text, [&](char each) { return separators.find(each) != std::string::npos; }, ' ');
  std::istringstream stream{text};
  std::vector<std::string> words;
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

template <class Enum>
Enum find_word(const std::string& word, std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, word);
  if (found == names.end()) refuse("PTX has the unknown word " + word);
  return static_cast<Enum>(found - names.begin());
}

std::uint64_t extended(std::uint64_t value, char kind, unsigned bits) {
  const unsigned spare = 64 - bits;
  return kind == 's' ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value << spare) >> spare)
                     : value << spare >> spare;
}

// A double holds each of the three exactly, and a sum or product that is rounded by way of it is the right one.
double real_of(std::uint64_t value, unsigned bits) {
  if (bits == 16) return static_cast<double>(std::bit_cast<Real16>(static_cast<std::uint16_t>(value)));
  return bits == 32 ? std::bit_cast<float>(static_cast<std::uint32_t>(value)) : std::bit_cast<double>(value);
}

std::uint64_t bits_of(double value, unsigned bits) {
  if (bits == 16) return std::bit_cast<std::uint16_t>(static_cast<Real16>(value));
  return bits == 32 ? std::bit_cast<std::uint32_t>(static_cast<float>(value)) : std::bit_cast<std::uint64_t>(value);
}

}  // namespace

void refuse(const std::string& misuse) {
  (void)std::fprintf(stderr, "the stand-in for CUDA's driver: %s\n", misuse.c_str());
  std::abort();
}

Kernel::Kernel(const std::string& text) {
  for (const char* special : special_registers) declare(std::string{".reg .b32 "} + special);
  std::map<std::string, std::size_t> labels;
  std::istringstream lines{text};
  for (std::string line; std::getline(lines, line);) {
    const std::vector<std::string> words = words_of(line, "(),{}");
    if (words.empty() || words[0] == ".version" || words[0] == ".target" || words[0] == ".address_size") continue;
    if (words[0] == ".visible") {
      name = words.at(2);
      for (std::size_t at = 5; at < words.size(); at += 3) {
        parameters.push_back(words[at]);
        declare(".param .u64 " + words[at]);
      }
    } else if (words[0].ends_with(':')) {
      labels[words[0].substr(0, words[0].size() - 1)] = code_.size();
    } else {
      words[0] == ".reg" ? declare(line) : add(line);
    }
  }
  for (Instruction& instruction : code_) {
    if (instruction.op == Op::bra) instruction.target = labels.at(instruction.label);
  }
}

void Kernel::declare(const std::string& line) {
  const std::vector<std::string> words = words_of(line, ",;");
  for (std::size_t at = 2; at < words.size(); ++at) {
    const std::vector<std::string> parts = words_of(words[at], "<>");
    for (int number = 0; number < (parts.size() > 1 ? std::stoi(parts[1]) : 1); ++number) {
      slot_by_name_[parts[0] + (parts.size() > 1 ? std::to_string(number) : "")] = static_cast<int>(initial_.size());
      initial_.push_back(undefined);
    }
  }
}

int Kernel::slot_of(const std::string& operand) {
  if (const auto found = slot_by_name_.find(operand); found != slot_by_name_.end()) return found->second;
  if (operand.find_first_not_of("0123456789") != std::string::npos) refuse("PTX has not declared " + operand);
  initial_.push_back(std::stoull(operand));
  return static_cast<int>(initial_.size() - 1);
}

void Kernel::add(std::string line) {
  std::vector<std::string> words = words_of(std::move(line), ",;[]");
  Instruction& instruction = code_.emplace_back();
  if (words[0].starts_with('@')) {
    instruction.guard = slot_of(words[0].substr(1));
    words.erase(words.begin());
  }
  const std::vector<std::string> parts = words_of(words[0], ".");
  instruction.op = find_word<Op>(parts[0], {"mov", "cvt", "ld", "st", "add", "sub", "mul", "mad", "div", "shl", "shr",
                                            "and", "or", "xor", "setp", "selp", "bra", "ret"});
  if (instruction.op == Op::bra) instruction.label = words.at(1);
  if (instruction.op >= Op::bra) return;
  if (instruction.op == Op::ld && parts.at(1) == "param") instruction.op = Op::mov;
  if (instruction.op == Op::setp)
    instruction.test = find_word<Test>(parts.at(1), {"eq", "ne", "lt", "le", "gt", "ge", "nan"});
  const auto type_of = [](const std::string& word) {
    return word == "pred" ? Type{'p', 1} : Type{word[0], static_cast<unsigned>(std::stoi(word.substr(1)))};
  };
  instruction.source = type_of(parts.back());
  instruction.type = instruction.op == Op::cvt ? type_of(parts[parts.size() - 2]) : instruction.source;
  for (std::size_t at = 1; at < words.size(); ++at) {
    const std::vector<std::string> terms = words_of(words[at], "+");
    instruction.slots[at - 1] = slot_of(terms[0]);
    if (terms.size() > 1) instruction.offset = std::stoull(terms[1]);
  }
}

std::uint64_t Kernel::compute(const Instruction& instruction, std::uint64_t a, std::uint64_t b, std::uint64_t c) {
  const auto [kind, bits] = instruction.source;
  const auto compare = [&](auto left, auto right) {
    const bool results[] = {left == right, left < right || left > right, left<right, left <= right, left> right,
                            left >= right, !(left <= right || left > right)};
    return results[static_cast<int>(instruction.test)] ? 1U : 0U;
  };
  if (kind == 'f') {
    const double left = real_of(a, bits);
    if (instruction.op == Op::cvt) return bits_of(left, instruction.type.bits);
    if (instruction.op == Op::add) return bits_of(left + real_of(b, bits), bits);
    if (instruction.op == Op::mul) return bits_of(left * real_of(b, bits), bits);
    if (instruction.op == Op::setp) return compare(left, real_of(b, bits));
    refuse("PTX has an unknown instruction for reals");
  }
  a = extended(a, kind, bits);
  b = extended(b, kind, bits);
  // clang-format off
  switch (instruction.op) {
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a * b;
    case Op::mad: return (a * b) + c;
    case Op::div: return a / b;
    case Op::shl: return a << b;
    case Op::shr: return a >> b;
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::selp: return c != 0 ? a : b;
    case Op::setp: return kind == 's' ? compare(static_cast<std::int64_t>(a), static_cast<std::int64_t>(b)) : compare(a, b);
    default: return a;
  }
  // clang-format on
}

void Kernel::run_thread(std::vector<std::uint64_t>& slots, const Reach& reach) const {
  for (std::size_t at = 0;;) {
    const Instruction& instruction = code_.at(at++);
    const auto& [first, second, third, fourth] = instruction.slots;
    const auto [kind, bits] = instruction.type;
    if (instruction.guard >= 0 && slots[instruction.guard] == 0) continue;
    if (instruction.op == Op::ret) return;
    if (instruction.op == Op::bra) {
      at = instruction.target;
    } else if (instruction.op == Op::st) {
      std::memcpy(reach(slots[first] + instruction.offset, bits / 8), &slots[second], bits / 8);
    } else if (instruction.op == Op::ld) {
      std::uint64_t value = 0;
      std::memcpy(&value, reach(slots[second] + instruction.offset, bits / 8), bits / 8);
      slots[first] = extended(value, kind, bits);
    } else {
      slots[first] = extended(compute(instruction, slots[second], slots[third], slots[fourth]), 'u', bits);
    }
  }
}

// The last thread runs first, since a device promises no order.
void Kernel::run(unsigned blocks, unsigned threads, const std::vector<std::uint64_t>& arguments,
                 const Reach& reach) const {
  std::vector<std::uint64_t> start = initial_;
  std::ranges::copy(arguments, start.begin() + std::size(special_registers));
  std::vector<std::uint64_t> slots;
  for (std::uint64_t thread = std::uint64_t{blocks} * threads; thread-- > 0;) {
    slots = start;
    std::ranges::copy(std::initializer_list<std::uint64_t>{thread % threads, threads, thread / threads, blocks},
                      slots.begin());
    run_thread(slots, reach);
  }
}

}  // namespace stand_in
