// Refuses a process that loads the libraries of two ABIs. They export the same functions with different handles, so
// each would get calls meant for the other. The supervisor refuses a program that links both; this catches dlopen.
#include <link.h>
#include <unistd.h>

#include <cstdio>

#include "libmpi/bootstrap/exit_status.hpp"
#include "mpid/base/mpi_sonames.hpp"

namespace mpid::abi {
namespace {

int compare_with_first(dl_phdr_info* object, std::size_t /*size*/, void* state) {
  const MpiSoname* soname = find_mpi_soname(object->dlpi_name);
  if (soname == nullptr) return 0;
  const MpiSoname*& first = *static_cast<const MpiSoname**>(state);
  if (first == nullptr) first = soname;
  if (first->abi == soname->abi) return 0;
  (void)std::fprintf(stderr, "mpid: this process has loaded two MPIs, %s and %s; build all its parts with one\n",
                     first->name, soname->name);
  ::_exit(bootstrap::ended_by_mpid_status);
}

[[gnu::constructor]] void refuse_a_second_abi() {
  const MpiSoname* first = nullptr;
  ::dl_iterate_phdr(compare_with_first, static_cast<void*>(&first));
}

}  // namespace
}  // namespace mpid::abi
