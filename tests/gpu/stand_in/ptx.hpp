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

  // The memory around a device's address, and where the CPU may touch it.
  struct Region {
    std::uint64_t start = 0;
    std::uint64_t bytes = 0;
    std::byte* contents = nullptr;
  };
  using Reach = std::function<Region(std::uint64_t address)>;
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

  // The threads of a block take each instruction together, which is many times faster than one by one.
  using Threads = std::vector<unsigned>;
  using Values = std::vector<std::uint64_t>;  // by thread

  void declare(const std::string& line);
  void add(std::string line);
  int slot_of(const std::string& operand);
  void run_block(std::vector<Values>& slots, Threads threads, const Reach& reach) const;
  void access(const Instruction& instruction, std::vector<Values>& slots, const Threads& threads,
              const Reach& reach) const;
  static void compute(const Instruction& instruction, std::vector<Values>& slots, const Threads& threads);

  std::map<std::string, int> slot_by_name_;
  std::vector<std::uint64_t> initial_;
  std::vector<Instruction> code_;
};

[[noreturn]] void refuse(const std::string& misuse);

}  // namespace stand_in
