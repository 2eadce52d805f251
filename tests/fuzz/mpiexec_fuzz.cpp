// The flags of mpiexec.
#include "mpictl/mpiexec/flags.hpp"
#include "mpictl/mpiexec/parameters.hpp"
#include "mpictl/mpiexec/policies.hpp"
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
  translation.programs.emplace_back();
  translation.reads_tune_file = true;  // so that no file is read
  for (Arguments rest = words; !rest.empty();) {
    const Result<Arguments> next = read_flags(rest, translation);
    rest = accepted(next) && next->size() < rest.size() ? *next : rest.subspan(1);
  }
  choose_transports(translation);
  accepted(read_policies(translation));
  for (const std::string& warning : translation.warnings) expect(printable(warning) == warning, "a printable warning");
}

}  // namespace mpid
