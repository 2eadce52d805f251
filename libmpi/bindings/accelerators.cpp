// How programs ask whether buffers may lie on a GPU, in Open MPI's words and in MPICH's.
#include "libmpi/abi/abi.hpp"
#include "libmpi/memory/driver.hpp"

namespace mpid::bindings {
namespace {

int mpix_query_cuda_support() noexcept { return memory::has_usable_driver() ? 1 : 0; }
int mpix_query_hip_support() noexcept { return 0; }
int mpix_query_rocm_support() noexcept { return 0; }
int mpix_query_ze_support() noexcept { return 0; }

void mpix_gpu_query_support(int gpu_type, int* is_supported) {
  if (gpu_type != MPIX_GPU_SUPPORT_CUDA && gpu_type != MPIX_GPU_SUPPORT_ZE && gpu_type != MPIX_GPU_SUPPORT_HIP)
    fail(ErrorCode::arg, "{} is no kind of GPU, such as MPIX_GPU_SUPPORT_CUDA", gpu_type);
  store(is_supported, gpu_type == MPIX_GPU_SUPPORT_CUDA ? mpix_query_cuda_support() : 0, "is_supported");
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/accelerators.inc"
