// Compiles only if our declarations agree with NVIDIA's nvml.h, which test_nvml_header.py supplies.
#if __has_include(<nvml.h>)
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <cstddef>
#include <type_traits>

#include "probe/gpu/nvml.hpp"

namespace jobperf::nvml {

// Our type in the place of each of theirs. Enumerations are passed as int.
template <class Theirs>
struct Ours {
  static_assert(!std::is_enum_v<Theirs> || sizeof(Theirs) == sizeof(int));
  using Type = std::conditional_t<std::is_enum_v<Theirs>, int, Theirs>;
};
template <>
struct Ours<void> {};
template <class Theirs>
struct Ours<Theirs*> {
  using Type = typename Ours<Theirs>::Type*;
};
template <class Result, class... Parameters>
struct Ours<Result(Parameters...)> {
  using Type = typename Ours<Result>::Type(typename Ours<Parameters>::Type...);
};

#define STANDS_FOR(ours, theirs) \
  template <>                    \
  struct Ours<theirs> {          \
    using Type = ours;           \
  }
#define SAME_STRUCT(ours, theirs) \
  STANDS_FOR(ours, theirs);       \
  static_assert(sizeof(ours) == sizeof(theirs) && alignof(ours) == alignof(theirs))
#define SAME_PLACE(ours, our_field, theirs, their_field) \
  static_assert(offsetof(ours, our_field) == offsetof(theirs, their_field))
#define SAME_FIELD(ours, our_field, theirs, their_field) \
  SAME_PLACE(ours, our_field, theirs, their_field);      \
  static_assert(std::is_same_v<decltype(ours::our_field), Ours<decltype(theirs::their_field)>::Type>)

STANDS_FOR(Device, nvmlDevice_t);
STANDS_FOR(GpmSample, nvmlGpmSample_t);

STANDS_FOR(EventSet, nvmlEventSet_t);

SAME_STRUCT(FieldValue, nvmlFieldValue_t);
SAME_FIELD(FieldValue, id, nvmlFieldValue_t, fieldId);
SAME_FIELD(FieldValue, scope, nvmlFieldValue_t, scopeId);
SAME_FIELD(FieldValue, microseconds, nvmlFieldValue_t, timestamp);
SAME_FIELD(FieldValue, latency_microseconds, nvmlFieldValue_t, latencyUsec);
SAME_FIELD(FieldValue, type, nvmlFieldValue_t, valueType);
SAME_FIELD(FieldValue, status, nvmlFieldValue_t, nvmlReturn);
SAME_PLACE(FieldValue, bits, nvmlFieldValue_t, value);

SAME_STRUCT(EventData, nvmlEventData_t);
SAME_FIELD(EventData, device, nvmlEventData_t, device);
SAME_FIELD(EventData, type, nvmlEventData_t, eventType);
SAME_FIELD(EventData, data, nvmlEventData_t, eventData);
SAME_FIELD(EventData, gpu_instance, nvmlEventData_t, gpuInstanceId);
SAME_FIELD(EventData, compute_instance, nvmlEventData_t, computeInstanceId);

SAME_STRUCT(Utilization, nvmlUtilization_t);
SAME_FIELD(Utilization, gpu, nvmlUtilization_t, gpu);
SAME_FIELD(Utilization, memory, nvmlUtilization_t, memory);

SAME_STRUCT(Memory, nvmlMemory_t);
SAME_FIELD(Memory, total, nvmlMemory_t, total);
SAME_FIELD(Memory, free, nvmlMemory_t, free);
SAME_FIELD(Memory, used, nvmlMemory_t, used);

SAME_STRUCT(MemoryV2, nvmlMemory_v2_t);
SAME_FIELD(MemoryV2, version, nvmlMemory_v2_t, version);
SAME_FIELD(MemoryV2, total, nvmlMemory_v2_t, total);
SAME_FIELD(MemoryV2, reserved, nvmlMemory_v2_t, reserved);
SAME_FIELD(MemoryV2, free, nvmlMemory_v2_t, free);
SAME_FIELD(MemoryV2, used, nvmlMemory_v2_t, used);
static_assert(MemoryV2().version == nvmlMemory_v2);

SAME_STRUCT(Temperature, nvmlTemperature_t);
SAME_FIELD(Temperature, version, nvmlTemperature_t, version);
SAME_FIELD(Temperature, sensor, nvmlTemperature_t, sensorType);
SAME_FIELD(Temperature, celsius, nvmlTemperature_t, temperature);
static_assert(Temperature().version == nvmlTemperature_v1);

SAME_STRUCT(ProcessV1, nvmlProcessInfo_v1_t);
SAME_FIELD(ProcessV1, pid, nvmlProcessInfo_v1_t, pid);
SAME_FIELD(ProcessV1, bytes, nvmlProcessInfo_v1_t, usedGpuMemory);

SAME_STRUCT(ProcessV2, nvmlProcessInfo_v2_t);
SAME_FIELD(ProcessV2, pid, nvmlProcessInfo_v2_t, pid);
SAME_FIELD(ProcessV2, bytes, nvmlProcessInfo_v2_t, usedGpuMemory);
SAME_FIELD(ProcessV2, gpu_instance, nvmlProcessInfo_v2_t, gpuInstanceId);
SAME_FIELD(ProcessV2, compute_instance, nvmlProcessInfo_v2_t, computeInstanceId);

SAME_STRUCT(ProcessUtilization, nvmlProcessUtilizationSample_t);
SAME_FIELD(ProcessUtilization, pid, nvmlProcessUtilizationSample_t, pid);
SAME_FIELD(ProcessUtilization, microseconds, nvmlProcessUtilizationSample_t, timeStamp);
SAME_FIELD(ProcessUtilization, sm, nvmlProcessUtilizationSample_t, smUtil);
SAME_FIELD(ProcessUtilization, memory, nvmlProcessUtilizationSample_t, memUtil);
SAME_FIELD(ProcessUtilization, encoder, nvmlProcessUtilizationSample_t, encUtil);
SAME_FIELD(ProcessUtilization, decoder, nvmlProcessUtilizationSample_t, decUtil);

SAME_STRUCT(GpmSupport, nvmlGpmSupport_t);
SAME_FIELD(GpmSupport, version, nvmlGpmSupport_t, version);
SAME_FIELD(GpmSupport, supported, nvmlGpmSupport_t, isSupportedDevice);
static_assert(GpmSupport().version == NVML_GPM_SUPPORT_VERSION);

SAME_STRUCT(GpmMetric, nvmlGpmMetric_t);
SAME_FIELD(GpmMetric, id, nvmlGpmMetric_t, metricId);
SAME_FIELD(GpmMetric, status, nvmlGpmMetric_t, nvmlReturn);
SAME_FIELD(GpmMetric, value, nvmlGpmMetric_t, value);
SAME_PLACE(GpmMetric, names, nvmlGpmMetric_t, metricInfo);

STANDS_FOR(GpmMetrics, nvmlGpmMetricsGet_t);
static_assert(sizeof(GpmMetrics) >= sizeof(nvmlGpmMetricsGet_t));
SAME_FIELD(GpmMetrics, version, nvmlGpmMetricsGet_t, version);
SAME_FIELD(GpmMetrics, count, nvmlGpmMetricsGet_t, numMetrics);
SAME_FIELD(GpmMetrics, earlier, nvmlGpmMetricsGet_t, sample1);
SAME_FIELD(GpmMetrics, later, nvmlGpmMetricsGet_t, sample2);
SAME_PLACE(GpmMetrics, metrics, nvmlGpmMetricsGet_t, metrics);
static_assert(GpmMetrics().version == NVML_GPM_METRICS_GET_VERSION);

static_assert(success == NVML_SUCCESS);
static_assert(not_supported == NVML_ERROR_NOT_SUPPORTED);
static_assert(no_permission == NVML_ERROR_NO_PERMISSION);
static_assert(not_found == NVML_ERROR_NOT_FOUND);
static_assert(insufficient_size == NVML_ERROR_INSUFFICIENT_SIZE);
static_assert(driver_not_loaded == NVML_ERROR_DRIVER_NOT_LOADED);
static_assert(function_not_found == NVML_ERROR_FUNCTION_NOT_FOUND);
static_assert(gpu_is_lost == NVML_ERROR_GPU_IS_LOST);
static_assert(blocked_by_system == NVML_ERROR_OPERATING_SYSTEM);
static_assert(driver_mismatch == NVML_ERROR_LIB_RM_VERSION_MISMATCH);

static_assert(text_size >= NVML_DEVICE_UUID_V2_BUFFER_SIZE);
static_assert(text_size >= NVML_DEVICE_NAME_V2_BUFFER_SIZE);
static_assert(clock_sm == NVML_CLOCK_SM);
static_assert(clock_memory == NVML_CLOCK_MEM);
static_assert(sensor_gpu == NVML_TEMPERATURE_GPU);
static_assert(mig_enabled == NVML_DEVICE_MIG_ENABLE);
static_assert(unknown_bytes == static_cast<U64>(NVML_VALUE_NOT_AVAILABLE));

static_assert(throttle_application_clocks == nvmlClocksEventReasonApplicationsClocksSetting);
static_assert(throttle_power_cap == nvmlClocksEventReasonSwPowerCap);
static_assert(throttle_hardware_slowdown == nvmlClocksThrottleReasonHwSlowdown);
static_assert(throttle_sync_boost == nvmlClocksEventReasonSyncBoost);
static_assert(throttle_software_thermal == nvmlClocksEventReasonSwThermalSlowdown);
static_assert(throttle_hardware_thermal == nvmlClocksThrottleReasonHwThermalSlowdown);
static_assert(throttle_power_brake == nvmlClocksThrottleReasonHwPowerBrakeSlowdown);

static_assert(gpm_graphics == NVML_GPM_METRIC_GRAPHICS_UTIL);
static_assert(gpm_sm_activity == NVML_GPM_METRIC_SM_UTIL);
static_assert(gpm_sm_occupancy == NVML_GPM_METRIC_SM_OCCUPANCY);
static_assert(gpm_tensor == NVML_GPM_METRIC_ANY_TENSOR_UTIL);
static_assert(gpm_dram == NVML_GPM_METRIC_DRAM_BW_UTIL);

static_assert(ecc_corrected == NVML_MEMORY_ERROR_TYPE_CORRECTED);
static_assert(ecc_uncorrected == NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
static_assert(ecc_since_load == NVML_VOLATILE_ECC);
static_assert(event_xid == nvmlEventTypeXidCriticalError);

static_assert(field_power_policy == NVML_FI_DEV_PERF_POLICY_POWER);
static_assert(field_thermal_policy == NVML_FI_DEV_PERF_POLICY_THERMAL);
static_assert(field_sync_boost_policy == NVML_FI_DEV_PERF_POLICY_SYNC_BOOST);
static_assert(field_board_limit_policy == NVML_FI_DEV_PERF_POLICY_BOARD_LIMIT);
static_assert(field_low_utilization_policy == NVML_FI_DEV_PERF_POLICY_LOW_UTILIZATION);
static_assert(field_reliability_policy == NVML_FI_DEV_PERF_POLICY_RELIABILITY);
static_assert(type_u64 == NVML_VALUE_TYPE_UNSIGNED_LONG_LONG);
static_assert(type_i64 == NVML_VALUE_TYPE_SIGNED_LONG_LONG);

#define SAME_SIGNATURE(name, symbol, ...) \
  static_assert(std::is_same_v<Status(__VA_ARGS__), Ours<decltype(symbol)>::Type>, #symbol);
JOBPERF_NVML_FUNCTIONS(SAME_SIGNATURE)

}  // namespace jobperf::nvml
#endif
