#include "probe/gpu/nvml.hpp"

#include <dlfcn.h>

#include "model/gpu.hpp"

namespace jobperf::nvml {
namespace {

template <class Signature>
void resolve(void* handle, const char* symbol, Function<Signature>& function) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): as dlsym requires
  function.address = reinterpret_cast<Signature*>(dlsym(handle, symbol));
}

}  // namespace

std::shared_ptr<const Library> load() {
  void* handle = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) return nullptr;
  auto library = std::make_shared<Library>();
#define JOBPERF_NVML_RESOLVE(name, symbol, ...) resolve(handle, #symbol, library->name);
  JOBPERF_NVML_FUNCTIONS(JOBPERF_NVML_RESOLVE)
#undef JOBPERF_NVML_RESOLVE
  return library;
}

std::string describe(Status status) {
  switch (status) {
    case not_supported:
      return gpu_lacks_it;
    case no_permission:
      return "the NVIDIA driver does not permit it";
    case driver_not_loaded:
      return std::string(gpu_driver_not_loaded);
    case function_not_found:
      return "the NVIDIA driver is too old for it";
    case gpu_is_lost:
      return "the GPU is lost: it has fallen off the bus";
    case blocked_by_system:
      return "the system blocks access to the GPU";
    case driver_mismatch:
      return "the NVIDIA driver and its library are of different versions";
    default:
      return "NVML failed with error " + std::to_string(status);
  }
}

}  // namespace jobperf::nvml
