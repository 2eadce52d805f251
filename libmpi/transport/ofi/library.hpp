// libfabric, which is loaded only where it is used. Most of its calls are inline functions of its headers that go
// straight to the provider, so they need no entry here.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <memory>

#include "mpid/base/shared_library.hpp"

namespace mpid::transport::ofi {

struct Library {
  SharedLibrary library{"libfabric.so.1"};
  MPID_IMPORT(fi_version);
  MPID_IMPORT(fi_getinfo);
  MPID_IMPORT(fi_dupinfo);
  MPID_IMPORT(fi_freeinfo);
  MPID_IMPORT(fi_fabric);
  MPID_IMPORT(fi_strerror);
  Result<void> loaded = library.status();
};

inline const Library& library() {
  static const Library& only = *new Library;  // exit hooks may still send
  return only;
}

struct Release {
  void operator()(fi_info* info) const { library().fi_freeinfo(info); }
  void operator()(auto* object) const { ::fi_close(&object->fid); }
};

template <class T>
using Owned = std::unique_ptr<T, Release>;

// Its functions return an error as a negative number.
inline Result<void> outcome(const char* function, ssize_t status) {
  if (status >= 0) return {};
  const int error_number = static_cast<int>(-status);
  return Error{library().fi_strerror(error_number), error_number}.context("{}", function);
}

}  // namespace mpid::transport::ofi
