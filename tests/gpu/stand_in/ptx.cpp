#include "tests/gpu/stand_in/ptx.hpp"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <numeric>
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

void Kernel::compute(const Instruction& instruction, std::vector<Values>& slots, const Threads& threads) {
  using Word = std::uint64_t;
  const Type type = instruction.source;
  const unsigned result_bits = instruction.type.bits;
  const auto each = [&](auto operation) {
    const auto values = [&](int operand) { return slots[instruction.slots[operand]].data(); };
    Word *result = values(0), *a = values(1), *b = values(2), *c = values(3);
    for (const unsigned at : threads) {
      const Word value = operation(extended(a[at], type.kind, type.bits), extended(b[at], type.kind, type.bits), c[at]);
      result[at] = extended(value, 'u', result_bits);
    }
  };
  const auto compare = [test = static_cast<int>(instruction.test)](auto a, auto b) -> Word {
    constexpr unsigned less = 1, equal = 2, greater = 4, unordered = 8;
    constexpr unsigned outcomes[] = {equal, less | greater, less, less | equal, greater, greater | equal, unordered};
    return (outcomes[test] & (a < b ? less : a == b ? equal : a > b ? greater : unordered)) != 0 ? 1 : 0;
  };
  const auto real = [&](Word value) { return real_of(value, type.bits); };
  // clang-format off
  if (type.kind == 'f') {
    switch (instruction.op) {
      case Op::cvt: return each([&](Word a, Word, Word) { return bits_of(real(a), result_bits); });
      case Op::add: return each([&](Word a, Word b, Word) { return bits_of(real(a) + real(b), result_bits); });
      case Op::mul: return each([&](Word a, Word b, Word) { return bits_of(real(a) * real(b), result_bits); });
      case Op::setp: return each([&](Word a, Word b, Word) { return compare(real(a), real(b)); });
      default: refuse("PTX has an unknown instruction for reals");
    }
  }
  const Word sign = type.kind == 's' ? Word{1} << 63 : 0;
  switch (instruction.op) {
    case Op::add: return each([](Word a, Word b, Word) { return a + b; });
    case Op::sub: return each([](Word a, Word b, Word) { return a - b; });
    case Op::mul: return each([](Word a, Word b, Word) { return a * b; });
    case Op::mad: return each([](Word a, Word b, Word c) { return (a * b) + c; });
    case Op::div: return each([](Word a, Word b, Word) { return a / b; });
    case Op::shl: return each([](Word a, Word b, Word) { return a << b; });
    case Op::shr: return each([](Word a, Word b, Word) { return a >> b; });
    case Op::bit_and: return each([](Word a, Word b, Word) { return a & b; });
    case Op::bit_or: return each([](Word a, Word b, Word) { return a | b; });
    case Op::bit_xor: return each([](Word a, Word b, Word) { return a ^ b; });
    case Op::selp: return each([](Word a, Word b, Word c) { return c != 0 ? a : b; });
    case Op::setp: return each([&](Word a, Word b, Word) { return compare(a ^ sign, b ^ sign); });
    default: return each([](Word a, Word, Word) { return a; });
  }
  // clang-format on
}

void Kernel::access(const Instruction& instruction, std::vector<Values>& slots, const Threads& threads,
                    const Reach& reach) const {
  const bool stores = instruction.op == Op::st;
  const Values& addresses = slots[instruction.slots[stores ? 0 : 1]];
  Values& values = slots[instruction.slots[stores ? 1 : 0]];
  const auto in_units_of = [&]<class Unit>(Unit unit) {
    Region region;
    for (const unsigned at : threads) {
      const std::uint64_t address = addresses[at] + instruction.offset;
      if (address - region.start >= region.bytes) region = reach(address);
      if (address % sizeof unit != 0 || address - region.start + sizeof unit > region.bytes)
        refuse(name + " makes an access that is misaligned, or reaches past its allocation");
      auto* place = reinterpret_cast<Unit*>(region.contents + (address - region.start));
      stores ? void(*place = static_cast<Unit>(values[at]))
             : void(values[at] = extended(*place, instruction.type.kind, instruction.type.bits));
    }
  };
  if (instruction.type.bits == 8) in_units_of(std::uint8_t{});
  if (instruction.type.bits == 16) in_units_of(std::uint16_t{});
  if (instruction.type.bits == 32) in_units_of(std::uint32_t{});
  if (instruction.type.bits == 64) in_units_of(std::uint64_t{});
}

// Threads that have branched wait until those at earlier instructions have caught up.
void Kernel::run_block(std::vector<Values>& slots, Threads threads, const Reach& reach) const {
  std::map<std::size_t, Threads> waiting;
  Threads chosen;
  for (std::size_t at = 0; !threads.empty() || !waiting.empty(); ++at) {
    if (threads.empty()) at = waiting.begin()->first;
    if (const auto others = waiting.extract(at))
      threads.insert(threads.end(), others.mapped().begin(), others.mapped().end());
    const Instruction& instruction = code_.at(at);
    const auto is_chosen = [&](unsigned thread) {
      return instruction.guard < 0 || slots[instruction.guard][thread] != 0;
    };
    if (instruction.guard >= 0) {
      chosen.clear();
      std::ranges::copy_if(threads, std::back_inserter(chosen), is_chosen);
    }
    const Threads& active = instruction.guard >= 0 ? chosen : threads;
    if (active.empty()) continue;
    if (instruction.op >= Op::bra) {
      if (instruction.op == Op::bra) std::ranges::copy(active, std::back_inserter(waiting[instruction.target]));
      std::erase_if(threads, is_chosen);
    } else if (instruction.op == Op::ld || instruction.op == Op::st) {
      access(instruction, slots, active, reach);
    } else {
      compute(instruction, slots, active);
    }
  }
}

// The last block runs first, since a device promises no order.
void Kernel::run(unsigned blocks, unsigned threads, const std::vector<std::uint64_t>& arguments,
                 const Reach& reach) const {
  std::vector<Values> slots;
  for (const std::uint64_t value : initial_) slots.emplace_back(threads, value);
  const auto set = [&](const std::string& slot, std::uint64_t value) {
    slots[slot_by_name_.at(slot)].assign(threads, value);
  };
  for (std::size_t at = 0; at < arguments.size(); ++at) set(parameters[at], arguments[at]);
  Threads all(threads);
  std::iota(all.begin(), all.end(), 0);
  slots[slot_by_name_.at("%tid.x")].assign(all.begin(), all.end());
  set("%ntid.x", threads);
  set("%nctaid.x", blocks);
  for (unsigned block = blocks; block-- > 0;) {
    set("%ctaid.x", block);
    run_block(slots, all, reach);
  }
}

}  // namespace stand_in
