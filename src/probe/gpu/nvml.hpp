#pragma once

#include <array>
#include <memory>
#include <string>

#include "model/figure.hpp"

// The part of NVML's binary interface that jobperf uses, declared here because NVIDIA's header may not be
// redistributed. tests/gpu/nvml_header_check.cpp holds every line of it against that header.
namespace jobperf::nvml {

using Status = int;
using Device = struct OpaqueDevice*;
using GpmSample = struct OpaqueGpmSample*;
using EventSet = struct OpaqueEventSet*;
using U64 = unsigned long long;

constexpr Status success = 0;
constexpr Status not_supported = 3;
constexpr Status no_permission = 4;
constexpr Status not_found = 6;
constexpr Status insufficient_size = 7;
constexpr Status driver_not_loaded = 9;
constexpr Status function_not_found = 13;
constexpr Status gpu_is_lost = 15;
constexpr Status blocked_by_system = 17;
constexpr Status driver_mismatch = 18;

constexpr unsigned text_size = 96;
constexpr int clock_sm = 1;
constexpr int clock_memory = 2;
constexpr int sensor_gpu = 0;
constexpr unsigned mig_enabled = 1;
constexpr U64 unknown_bytes = ~0ULL;

constexpr U64 throttle_application_clocks = 0x2;
constexpr U64 throttle_power_cap = 0x4;
constexpr U64 throttle_hardware_slowdown = 0x8;
constexpr U64 throttle_sync_boost = 0x10;
constexpr U64 throttle_software_thermal = 0x20;
constexpr U64 throttle_hardware_thermal = 0x40;
constexpr U64 throttle_power_brake = 0x80;

constexpr unsigned gpm_graphics = 1;
constexpr unsigned gpm_sm_activity = 2;
constexpr unsigned gpm_sm_occupancy = 3;
constexpr unsigned gpm_tensor = 5;
constexpr unsigned gpm_dram = 10;

constexpr int ecc_corrected = 0;
constexpr int ecc_uncorrected = 1;
constexpr int ecc_since_load = 0;
constexpr U64 event_xid = 0x8;
constexpr unsigned no_instance = ~0U;

// Each of these fields counts the nanoseconds for which its cause slowed the card.
constexpr unsigned field_power_policy = 74;
constexpr unsigned field_thermal_policy = 75;
constexpr unsigned field_sync_boost_policy = 76;
constexpr unsigned field_board_limit_policy = 77;
constexpr unsigned field_low_utilization_policy = 78;
constexpr unsigned field_reliability_policy = 79;
constexpr int type_u64 = 3;
constexpr int type_i64 = 4;

struct FieldValue {
  unsigned id;
  unsigned scope;
  long long microseconds;
  long long latency_microseconds;
  int type;
  Status status;
  U64 bits;
};

struct EventData {
  Device device;
  U64 type;
  U64 data;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct Utilization {
  unsigned gpu;
  unsigned memory;
};

struct Memory {
  U64 total;
  U64 free;
  U64 used;  // with what the driver reserves
};

struct MemoryV2 {
  unsigned version = 0x02000028;
  U64 total = 0;
  U64 reserved = 0;
  U64 free = 0;
  U64 used = 0;
};

struct Temperature {
  unsigned version = 0x0100000c;
  int sensor = sensor_gpu;
  int celsius = 0;
};

struct ProcessV1 {
  unsigned pid;
  U64 bytes;
};

struct ProcessV2 {
  unsigned pid;
  U64 bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct ProcessUtilization {
  unsigned pid;
  U64 microseconds;
  unsigned sm;
  unsigned memory;
  unsigned encoder;
  unsigned decoder;
};

struct GpmSupport {
  unsigned version = 1;
  unsigned supported = 0;
};

struct GpmMetric {
  unsigned id;
  Status status;
  double value;
  std::array<char*, 3> names;
};

struct GpmMetrics {
  unsigned version = 1;
  unsigned count = 0;
  GpmSample earlier = nullptr;
  GpmSample later = nullptr;
  std::array<GpmMetric, 1024> metrics{};  // NVIDIA has lengthened it twice without a new version
};

// FUNCTION(our name, the exact symbol, parameters...). The _v3 process lists changed size within driver 535.
#define JOBPERF_NVML_FUNCTIONS(FUNCTION)                                                                 \
  FUNCTION(init, nvmlInit_v2, void)                                                                      \
  FUNCTION(count, nvmlDeviceGetCount_v2, unsigned*)                                                      \
  FUNCTION(handle, nvmlDeviceGetHandleByIndex_v2, unsigned, Device*)                                     \
  FUNCTION(uuid, nvmlDeviceGetUUID, Device, char*, unsigned)                                             \
  FUNCTION(minor_number, nvmlDeviceGetMinorNumber, Device, unsigned*)                                    \
  FUNCTION(numa_node, nvmlDeviceGetNumaNodeId, Device, unsigned*)                                        \
  FUNCTION(name, nvmlDeviceGetName, Device, char*, unsigned)                                             \
  FUNCTION(utilization, nvmlDeviceGetUtilizationRates, Device, Utilization*)                             \
  FUNCTION(memory, nvmlDeviceGetMemoryInfo, Device, Memory*)                                             \
  FUNCTION(memory_v2, nvmlDeviceGetMemoryInfo_v2, Device, MemoryV2*)                                     \
  FUNCTION(milliwatts, nvmlDeviceGetPowerUsage, Device, unsigned*)                                       \
  FUNCTION(millijoules, nvmlDeviceGetTotalEnergyConsumption, Device, U64*)                               \
  FUNCTION(temperature, nvmlDeviceGetTemperature, Device, int, unsigned*)                                \
  FUNCTION(temperature_v, nvmlDeviceGetTemperatureV, Device, Temperature*)                               \
  FUNCTION(megahertz, nvmlDeviceGetClockInfo, Device, int, unsigned*)                                    \
  FUNCTION(clock_events, nvmlDeviceGetCurrentClocksEventReasons, Device, U64*)                           \
  FUNCTION(clock_throttles, nvmlDeviceGetCurrentClocksThrottleReasons, Device, U64*)                     \
  FUNCTION(compute_processes_v1, nvmlDeviceGetComputeRunningProcesses, Device, unsigned*, ProcessV1*)    \
  FUNCTION(compute_processes, nvmlDeviceGetComputeRunningProcesses_v2, Device, unsigned*, ProcessV2*)    \
  FUNCTION(graphics_processes, nvmlDeviceGetGraphicsRunningProcesses_v2, Device, unsigned*, ProcessV2*)  \
  FUNCTION(mps_processes, nvmlDeviceGetMPSComputeRunningProcesses_v2, Device, unsigned*, ProcessV2*)     \
  FUNCTION(process_utilization, nvmlDeviceGetProcessUtilization, Device, ProcessUtilization*, unsigned*, \
           U64)                                                                                          \
  FUNCTION(mig_mode, nvmlDeviceGetMigMode, Device, unsigned*, unsigned*)                                 \
  FUNCTION(mig_count, nvmlDeviceGetMaxMigDeviceCount, Device, unsigned*)                                 \
  FUNCTION(mig_handle, nvmlDeviceGetMigDeviceHandleByIndex, Device, unsigned, Device*)                   \
  FUNCTION(gpu_instance, nvmlDeviceGetGpuInstanceId, Device, unsigned*)                                  \
  FUNCTION(compute_instance, nvmlDeviceGetComputeInstanceId, Device, unsigned*)                          \
  FUNCTION(ecc_errors, nvmlDeviceGetTotalEccErrors, Device, int, int, U64*)                              \
  FUNCTION(pcie_replays, nvmlDeviceGetPcieReplayCounter, Device, unsigned*)                              \
  FUNCTION(field_values, nvmlDeviceGetFieldValues, Device, int, FieldValue*)                             \
  FUNCTION(create_event_set, nvmlEventSetCreate, EventSet*)                                              \
  FUNCTION(register_events, nvmlDeviceRegisterEvents, Device, U64, EventSet)                             \
  FUNCTION(await_event, nvmlEventSetWait_v2, EventSet, EventData*, unsigned)                             \
  FUNCTION(gpm_support, nvmlGpmQueryDeviceSupport, Device, GpmSupport*)                                  \
  FUNCTION(gpm_allocate, nvmlGpmSampleAlloc, GpmSample*)                                                 \
  FUNCTION(gpm_sample, nvmlGpmSampleGet, Device, GpmSample)                                              \
  FUNCTION(gpm_mig_sample, nvmlGpmMigSampleGet, Device, unsigned, GpmSample)                             \
  FUNCTION(gpm_metrics, nvmlGpmMetricsGet, GpmMetrics*)

// A symbol that an old driver may lack.
template <class Signature>
struct Function {
  Signature* address = nullptr;

  template <class... Arguments>
  Status operator()(Arguments... arguments) const {
    return address == nullptr ? function_not_found : address(arguments...);
  }
};

struct Library {
#define JOBPERF_NVML_MEMBER(name, symbol, ...) Function<Status(__VA_ARGS__)> name;
  JOBPERF_NVML_FUNCTIONS(JOBPERF_NVML_MEMBER)
#undef JOBPERF_NVML_MEMBER
};

// Null if libnvidia-ml.so.1 cannot be loaded. It stays loaded and initialised until the process ends, since
// shutting it down can hang like any other call.
std::shared_ptr<const Library> load();

std::string describe(Status status);

template <class Number>
Figure figure(Status status, Number value, double scale = 1) {
  return status == success ? Figure(static_cast<double>(value) * scale) : Absent{describe(status)};
}

// For a function whose last parameter takes the answer.
template <class Number, class Function, class... Arguments>
Figure ask(double scale, const Function& function, Arguments... arguments) {
  Number value{};
  const Status status = function(arguments..., &value);
  return figure(status, value, scale);
}

}  // namespace jobperf::nvml
