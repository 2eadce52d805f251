// How programs built for Open MPI and MPICH ask whether buffers may lie on a GPU. Here they may not.
#include "libmpi/abi/abi.hpp"

namespace mpid::bindings {
namespace {

int mpix_query_cuda_support() noexcept { return 0; }
int mpix_query_hip_support() noexcept { return 0; }
int mpix_query_rocm_support() noexcept { return 0; }
int mpix_query_ze_support() noexcept { return 0; }
void mpix_gpu_query_support(int /*gpu_type*/, int* is_supported) { store(is_supported, 0, "is_supported"); }

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/accelerators.inc"
