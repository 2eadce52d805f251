// What a program is told about GPUs, and the 16-bit floats. tests/gpu has the buffers on a GPU.
// ranks: 3
// variants: none
#include <dlfcn.h>
#include <mpi-ext.h>
#include <stdint.h>

#include "check.h"

static void support_is_claimed_only_with_a_driver(void) {
  int is_supported = -1;
  CHECK_SUCCESS(MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &is_supported));
  CHECK_EQUAL(is_supported, dlopen("libcuda.so.1", RTLD_LAZY) != NULL);
  CHECK_EQUAL(MPIX_Query_cuda_support(), is_supported);
  CHECK(!MPIX_Query_hip_support() && !MPIX_Query_rocm_support() && !MPIX_Query_ze_support());
  CHECK_ERROR(MPIX_GPU_query_support(7, &is_supported), MPI_ERR_ARG);

  MPI_Info info = MPI_INFO_NULL;
  char kinds[MPI_MAX_INFO_VAL] = "";
  int found = 0;
  MPI_Comm_get_info(MPI_COMM_WORLD, &info);
  MPI_Info_get(info, "mpi_memory_alloc_kinds", sizeof kinds - 1, kinds, &found);
  CHECK_EQUAL(strstr(kinds, "cuda") != NULL, MPIX_Query_cuda_support());
  MPI_Info_free(&info);
}

// The ranks give 1.5, -2 and 3.
static void check_floats(MPI_Datatype type, const uint16_t own[3], const uint16_t sum_product_min_max[4]) {
  const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX};
  uint16_t result = 0;
  for (int op = 0; op < 4; ++op) {
    CHECK_SUCCESS(MPI_Allreduce(&own[rank_in(MPI_COMM_WORLD)], &result, 1, type, ops[op], MPI_COMM_WORLD));
    CHECK_EQUAL(result, sum_product_min_max[op]);
  }
  CHECK_ERROR(MPI_Reduce_local(own, &result, 1, type, MPI_BAND), MPI_ERR_OP);
}

int main(void) {
  MPI_Init(NULL, NULL);
  return_errors();
  support_is_claimed_only_with_a_driver();
  check_floats(MPIX_C_FLOAT16, (uint16_t[]){0x3e00, 0xc000, 0x4200}, (uint16_t[]){0x4100, 0xc880, 0xc000, 0x4200});
  check_floats(MPIX_BFLOAT16, (uint16_t[]){0x3fc0, 0xc000, 0x4040}, (uint16_t[]){0x4020, 0xc110, 0xc000, 0x4040});
  return MPI_Finalize();
}
