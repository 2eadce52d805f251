// An interpreter for the part of PTX that mpid's kernels use. It refuses all else.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace stand_in {

class Kernel {
 public:
  explicit Kernel(const std::string& text);

  // `reach` turns a device's address into one that the CPU may touch.
  using Reach = std::function<std::byte*(std::uint64_t address, std::size_t bytes)>;
  void run(unsigned blocks, unsigned threads, const std::vector<std::uint64_t>& arguments, const Reach& reach) const;

  std::string name;
  std::vector<std::string> parameters;

 private:
  enum class Op : std::uint8_t {
    mov,
    cvt,
    ld,
    st,
    add,
    sub,
    mul,
    mad,
    div,
    shl,
    shr,
    bit_and,
    bit_or,
    bit_xor,
    setp,
    selp,
    bra,
    ret
  };
  enum class Test : std::uint8_t { eq, ne, lt, le, gt, ge, nan };
  struct Type {
    char kind = 0;  // b, u, s, f or p
    unsigned bits = 0;
  };
  // Operands are slots, which hold the registers, the parameters and the constants.
  struct Instruction {
    Op op{};
    Test test{};
    Type type;
    Type source;  // of a cvt
    int guard = -1;
    int slots[4]{};
    std::uint64_t offset = 0;
    std::string label;
    std::size_t target = 0;
  };

  void declare(const std::string& line);
  void add(std::string line);
  int slot_of(const std::string& operand);
  void run_thread(std::vector<std::uint64_t>& slots, const Reach& reach) const;
  static std::uint64_t compute(const Instruction& instruction, std::uint64_t a, std::uint64_t b, std::uint64_t c);

  std::map<std::string, int> slot_by_name_;
  std::vector<std::uint64_t> initial_;
  std::vector<Instruction> code_;
};

[[noreturn]] void refuse(const std::string& misuse);

}  // namespace stand_in
