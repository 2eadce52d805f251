// The flags of mpiexec.
#include "mpictl/mpiexec/flags.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace mpid {

std::vector<std::string> examples() {
  return {"-n 4 --host n1:2,n2 -x A=b -genv C d -wdir /tmp --tag-output", "--map-by ppr:2:node:PE=2 --bind-to core",
          "--mca btl self,tcp --timeout=5 -ppn 2 --map-by node:oversubscribe", describe_flags()};
}

void try_input(std::string_view input) {
  const std::vector<std::string_view> parts = split(input, " \n");
  const std::vector<std::string> words{parts.begin(), parts.end()};
  Translation translation;
  translation.job.programs.emplace_back();
  translation.hosts_of_program.emplace_back();
  for (Arguments rest = words; !rest.empty();) {
    const Result<Arguments> next = rest.front().starts_with('-') ? read_flag(rest, translation) : rest.subspan(1);
    expect(!next || next->size() < rest.size(), "each flag takes a word");
    rest = accepted(next) ? *next : rest.subspan(1);
  }
  for (const std::string& warning : translation.warnings) expect(printable(warning) == warning, "a printable warning");
}

}  // namespace mpid
