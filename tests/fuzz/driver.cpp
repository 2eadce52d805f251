// Under libFuzzer, the examples are put into the corpus, which is the last argument. Without it, the program tries the
// examples and a fixed series of blind changes to them.
#include <fcntl.h>

#include <cstdint>
#include <random>

#include "tests/fuzz/fuzz.hpp"

#ifdef MPID_FUZZ

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
  int number = 0;
  for (const std::string& example : mpid::examples()) {
    const std::string path = fmt::format("{}/example-{}", (*words)[*count - 1], ++number);
    const mpid::Fd file{::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644)};
    if (file) mpid::expect(::write(file.get(), example.data(), example.size()) >= 0, "room for the corpus");
  }
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  mpid::try_input({reinterpret_cast<const char*>(bytes), size});
  return 0;
}

#else

int main() {
  constexpr int changed_inputs = 2000;
  const std::vector<std::string> examples = mpid::examples();
  for (const std::string& example : examples) mpid::try_input(example);
  std::minstd_rand random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the series is to be the same each time
  for (int count = 0; count < changed_inputs; ++count) {
    std::string input = examples[random() % examples.size()];
    for (std::size_t changes = 1 + (random() % 3); changes > 0 && !input.empty(); --changes) {
      const std::size_t place = random() % input.size();
      const std::string other = input.substr(random() % input.size(), random() % 8);
      random() % 2 == 0 ? input.replace(place, 1, 1, static_cast<char>(random())) : input.replace(place, 1, other);
    }
    mpid::try_input(input);
  }
}

#endif
