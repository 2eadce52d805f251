#include "mpid/supervisor/node/program/gpu_signs.hpp"

#include <algorithm>
#include <array>

#include "mpid/base/mpi_sonames.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

using Words = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view name, Words words) {
  return std::find(words.begin(), words.end(), name) != words.end();
}

bool starts_with_one_of(std::string_view name, Words starts) {
  return std::any_of(starts.begin(), starts.end(), [name](std::string_view start) { return name.starts_with(start); });
}

// Not libOpenCL or libnvidia-ml, which hwloc needs in order to list devices.
bool is_gpu_library(std::string_view name) {
  return starts_with_one_of(
      name, {"libcuda.",    "libcudart",      "libcudafor",   "libcudadevice", "libcublas",  "libcufft",
             "libcusolver", "libcusparse",    "libnccl",      "libnvshmem",    "libacchost", "libaccdevice",
             "libamdhip",   "libhsa-runtime", "libhipblas",   "librocblas",    "librccl",    "libze_loader",
             "libsycl",     "libacpp-rt",     "libomptarget", "libmpi_gtl_"});
}

bool is_gpu_section(std::string_view name) {
  return starts_with_one_of(name, {".nv_fatbin", ".nvFatBinSegment", "__nv_relfatbin", ".hip_fatbin",
                                   ".hipFatBinSegment", ".llvm.offloading", "__CLANG_OFFLOAD_BUNDLE", ".tgtimg"});
}

bool is_gpu_symbol(std::string_view name) {
  return starts_with_one_of(name, {"cudaMalloc", "cudaSetDevice", "__cudaRegisterFatBinary", "cuMemAlloc", "hipMalloc",
                                   "__hipRegisterFatBinary", "zeMemAlloc", "GOMP_offload_register",
                                   "__tgt_register_lib", "omp_target_alloc", "MPIX_GPU_query_support"}) ||
         is_one_of(name, {"cuInit", "acc_malloc", "MPIX_Query_cuda_support", "MPIX_Query_hip_support",
                          "MPIX_Query_rocm_support", "MPIX_Query_ze_support"});
}

// A static CUDA runtime loads the driver by its name, which stays when the file is stripped.
constexpr auto loaded_runtimes =
    std::to_array<std::string_view>({"libcuda.so", "libcudart.so", "libamdhip64.so", "libze_loader.so"});

}  // namespace

std::string gpu_library_among(std::span<const LoadedFile> files) {
  for (const LoadedFile& file : files) {
    if (const char* name = file_name_in(file.name.c_str()); is_gpu_library(name)) return name;
  }
  return {};
}

// Of the distribution's libraries only the sections are read: there can be a hundred, and they name their runtime or
// have device code.
std::string gpu_code_in(const LoadedFile& file, bool is_program, int directory) {
  const Fd opened = open_regular_file(file.path, directory);
  if (!opened) return {};
  if (Result<std::string> section = find_elf_section(opened.get(), is_gpu_section); section && !section->empty())
    return *section;
  if (!is_program && is_system_file(file.path)) return {};

  const auto selects = [](std::string_view name) {
    return is_gpu_symbol(name) || name.substr(0, name.find('@')) == "dlopen";
  };
  const Result<ElfSymbols> symbols = read_elf_symbols(opened.get(), SymbolTable::fullest, selects);
  if (!symbols) return {};
  for (const std::vector<std::string>* names : {&symbols->imported, &symbols->defined}) {
    if (const auto found = std::find_if(names->begin(), names->end(), is_gpu_symbol); found != names->end())
      return *found;
  }
  const bool loads_libraries = !symbols->imported.empty();
  const Result<std::string> runtime =
      loads_libraries ? find_elf_constant(opened.get(), loaded_runtimes) : std::string{};
  return runtime ? *runtime : "";
}

std::string gpu_variable_in(const Environment& environment) {
  for (const char* name :
       {"MPIR_CVAR_ENABLE_GPU", "MPICH_GPU_SUPPORT_ENABLED", "MV2_USE_CUDA", "MV2_USE_ROCM", "MVP_ENABLE_GPU",
        "I_MPI_OFFLOAD", "OMPI_MCA_opal_cuda_support", "OMPI_MCA_mpi_cuda_support"}) {
    const std::string value = lowercase(environment.get(name).value_or(""));
    if (!is_one_of(value, {"", "0", "false", "no", "off"})) return name;
  }
  return {};
}

bool is_gpu_module(std::string_view module, std::string_view script) {
  const std::string_view package = module.substr(0, module.find('.'));
  if (package == "torch") return script.find("cuda") != std::string_view::npos;
  return module.starts_with("numba.cuda") ||
         is_one_of(package, {"cupy", "cupyx", "cuda", "pycuda", "cudf", "hip", "dpctl", "dpnp", "mpi4jax", "CUDA",
                             "AMDGPU", "oneAPI"});
}

}  // namespace mpid
