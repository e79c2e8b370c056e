// Stands in for libnvidia-ml.so.1, as no test machine has a GPU. Every call rereads the JSON file that
// $STAND_IN_NVML names, so a test can change the cards underway; tests/support/gpus.py writes it. Each call's
// name is appended to $STAND_IN_NVML.log. With OLD_DRIVER, the symbols of later drivers are left out.
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <span>

#include "probe/gpu/nvml.hpp"

namespace {

using namespace jobperf::nvml;
using Json = nlohmann::json;

struct Place {
  size_t card;
  int slot;  // of a MIG instance, or -1
};

Device handle_of(Place place) {
  return reinterpret_cast<Device>(new Place(place));  // NOLINT(*-reinterpret-cast): handles are opaque
}

Place place_of(Device device) {
  return *reinterpret_cast<Place*>(device);  // NOLINT(*-reinterpret-cast)
}

std::string contents(const std::string& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\xff');
  return text;
}

Json machine() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const Json all = Json::parse(contents(std::getenv("STAND_IN_NVML")));
  return all.value(host.data(), all);
}

// An object may name calls that "fail" with a status, or "hang". "*" is every call but for names and handles.
Status outcome(const Json& object, const std::string& call) {
  std::ofstream(std::string(std::getenv("STAND_IN_NVML")) + ".log", std::ios::app) << call + "\n";
  while (object.value("hang", "") == call) pause();
  const Json failures = object.value("fail", Json::object());
  const bool only_identifies = call == "handle" || call == "uuid" || call == "name";
  return failures.value(call, only_identifies ? success : failures.value("*", success));
}

// Like the driver, it hides the cards whose device file a cgroup denies.
std::vector<size_t> visible_cards() {
  std::vector<size_t> visible;
  const Json cards = machine()["cards"];
  for (size_t card = 0; card < cards.size(); ++card) {
    if (std::ifstream(cards[card].value("file", "/dev/null"))) visible.push_back(card);
  }
  return visible;
}

Json device_at(Place place) {
  const Json card = machine()["cards"][place.card];
  return place.slot < 0 ? card : card["mig"][static_cast<size_t>(place.slot)];
}

// Answers with the device's value of `key`, which is unsupported if it has none.
template <class Store>
Status with(Device device, const char* key, const Store& store) {
  const Json description = device_at(place_of(device));
  if (const Status status = outcome(description, key); status != success) return status;
  if (!description.contains(key)) return not_supported;
  store(description[key]);
  return success;
}

template <class Number>
Status number(Device device, const char* key, Number* answer) {
  return with(device, key, [&](const Json& value) { *answer = value.get<Number>(); });
}

Status text(Device device, const char* key, char* buffer, unsigned size) {
  return with(device, key, [&](const Json& value) {
    (void)std::snprintf(buffer, size, "%s", value.get<std::string>().c_str());
  });
}

// A process is given by "pid", or as the workload that has the argument "argument".
unsigned pid_of(const Json& process) {
  if (process.contains("pid")) return process["pid"];
  const std::string argument = '\0' + process["argument"].get<std::string>() + '\0';
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = contents(entry.path() / "comm");
    if ((name == "load\n" || name.starts_with("python")) &&
        contents(entry.path() / "cmdline").find(argument) != std::string::npos) {
      return static_cast<unsigned>(std::stoul(entry.path().filename()));
    }
  }
  return 0;
}

template <class Entry, class Make>
Status list(Device device, const char* key, unsigned* count, Entry* buffer, const Make& make) {
  std::vector<Entry> entries;
  const Status status = with(device, key, [&](const Json& processes) {
    for (const auto& process : processes) {
      if (const unsigned pid = pid_of(process)) entries.push_back(make(pid, process));
    }
  });
  if (status != success) return status;
  const unsigned room = std::exchange(*count, static_cast<unsigned>(entries.size()));
  if (room < entries.size()) return insufficient_size;
  std::ranges::copy(entries, buffer);
  return success;
}

template <class Entry>
Status processes(Device device, const char* key, unsigned* count, Entry* buffer) {
  return list(device, key, count, buffer, [](unsigned pid, const Json& process) {
    return Entry{pid, process.value("bytes", unknown_bytes)};
  });
}

struct XidListener {
  Place place;
  size_t heard;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, *-reinterpret-cast): NVIDIA's names and opaque types
extern "C" {

Status nvmlInit_v2() {
  return outcome(machine(), "init");
}
Status nvmlDeviceGetCount_v2(unsigned* count) {
  *count = static_cast<unsigned>(visible_cards().size());
  return success;
}
Status nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  const Place place{visible_cards().at(index), -1};
  *device = handle_of(place);
  return outcome(device_at(place), "handle");
}
Status nvmlDeviceGetUUID(Device device, char* buffer, unsigned size) {
  return text(device, "uuid", buffer, size);
}
Status nvmlDeviceGetMinorNumber(Device device, unsigned* number) {
  *number = static_cast<unsigned>(place_of(device).card);
  return success;
}
Status nvmlDeviceGetName(Device device, char* buffer, unsigned size) {
  return text(device, "name", buffer, size);
}
Status nvmlDeviceGetUtilizationRates(Device device, Utilization* rates) {
  rates->memory = device_at(place_of(device)).value("memory_utilization", 0U);
  return number(device, "utilization", &rates->gpu);
}
Status nvmlDeviceGetMemoryInfo(Device device, Memory* memory) {
  return with(device, "memory", [&](const Json& value) {
    *memory = {.total = value["total"], .used = value["used"].get<U64>() + value["reserved"].get<U64>()};
  });
}
Status nvmlDeviceGetPowerUsage(Device device, unsigned* milliwatts) {
  return number(device, "milliwatts", milliwatts);
}
Status nvmlDeviceGetTemperature(Device device, int /*sensor*/, unsigned* celsius) {
  return number(device, "celsius", celsius);
}
Status nvmlDeviceGetClockInfo(Device device, int clock, unsigned* megahertz) {
  return number(device, clock == clock_sm ? "sm_megahertz" : "memory_megahertz", megahertz);
}
Status nvmlDeviceGetCurrentClocksThrottleReasons(Device device, U64* bits) {
  return number(device, "throttles", bits);
}
Status nvmlDeviceGetComputeRunningProcesses(Device device, unsigned* count, ProcessV1* buffer) {
  return processes(device, "compute", count, buffer);
}

#ifndef OLD_DRIVER
Status nvmlDeviceGetMemoryInfo_v2(Device device, MemoryV2* memory) {
  if (memory->version != 0x02000028) return 25;
  return with(device, "memory",
              [&](const Json& value) { *memory = {.total = value["total"], .used = value["used"]}; });
}
Status nvmlDeviceGetNumaNodeId(Device device, unsigned* node) {
  return number(device, "numa_node", node);
}
Status nvmlDeviceGetTotalEnergyConsumption(Device device, U64* millijoules) {
  const std::chrono::duration<double> uptime = std::chrono::steady_clock::now().time_since_epoch();
  return with(device, "milliwatts", [&](const Json& value) {
    *millijoules = static_cast<U64>(value.get<double>() * uptime.count());
  });
}
Status nvmlDeviceGetTemperatureV(Device device, Temperature* temperature) {
  return number(device, "celsius", &temperature->celsius);
}
Status nvmlDeviceGetCurrentClocksEventReasons(Device device, U64* bits) {
  return number(device, "throttles", bits);
}
Status nvmlDeviceGetComputeRunningProcesses_v2(Device device, unsigned* count, ProcessV2* buffer) {
  return processes(device, "compute", count, buffer);
}
Status nvmlDeviceGetGraphicsRunningProcesses_v2(Device device, unsigned* count, ProcessV2* buffer) {
  return processes(device, "graphics", count, buffer);
}
Status nvmlDeviceGetMPSComputeRunningProcesses_v2(Device device, unsigned* count, ProcessV2* buffer) {
  return processes(device, "mps", count, buffer);
}
Status nvmlDeviceGetProcessUtilization(Device device, ProcessUtilization* buffer, unsigned* count,
                                       U64 since) {
  outcome(Json::object(), "process_utilization");
  return list(device, "compute", count, buffer, [&](unsigned pid, const Json& process) {
    return ProcessUtilization{pid, since + 1, process.value("sm", 0U), process.value("memory", 0U)};
  });
}
Status nvmlDeviceGetMigMode(Device device, unsigned* mode, unsigned* pending) {
  return with(device, "mig", [&](const Json& /*instances*/) { *mode = *pending = mig_enabled; });
}
Status nvmlDeviceGetMaxMigDeviceCount(Device device, unsigned* count) {
  return with(device, "mig",
              [&](const Json& instances) { *count = static_cast<unsigned>(instances.size()); });
}
Status nvmlDeviceGetMigDeviceHandleByIndex(Device card, unsigned slot, Device* device) {
  const Place place{place_of(card).card, static_cast<int>(slot)};
  *device = handle_of(place);
  return device_at(place).is_null() ? not_found : success;
}
Status nvmlDeviceGetGpuInstanceId(Device device, unsigned* id) {
  *id = static_cast<unsigned>(place_of(device).slot);
  return success;
}
Status nvmlDeviceGetComputeInstanceId(Device /*device*/, unsigned* id) {
  *id = 0;
  return success;
}
Status nvmlDeviceGetTotalEccErrors(Device device, int type, int /*since*/, U64* count) {
  return number(device, type == ecc_corrected ? "ecc_corrected" : "ecc_uncorrected", count);
}
Status nvmlDeviceGetPcieReplayCounter(Device device, unsigned* count) {
  return number(device, "pcie_replays", count);
}
Status nvmlDeviceGetFieldValues(Device device, int count, FieldValue* fields) {
  return with(device, "fields", [&](const Json& values) {
    for (auto& field : std::span(fields, static_cast<size_t>(count))) {
      field.status = values.contains(std::to_string(field.id)) ? success : not_supported;
      field.type = type_u64;
      field.bits = values.value(std::to_string(field.id), U64{});
    }
  });
}
Status nvmlEventSetCreate(EventSet* set) {
  *set = reinterpret_cast<EventSet>(new XidListener{});
  return success;
}
// A card's "xids" are all that it has ever sent. A listener hears those that are added.
Status nvmlDeviceRegisterEvents(Device device, U64 /*types*/, EventSet set) {
  return with(device, "xids", [&](const Json& sent) {
    *reinterpret_cast<XidListener*>(set) = {place_of(device), sent.size()};
  });
}
Status nvmlEventSetWait_v2(EventSet set, EventData* event, unsigned /*milliseconds*/) {
  constexpr Status timeout = 10;
  auto& listener = *reinterpret_cast<XidListener*>(set);
  const Json sent = device_at(listener.place).value("xids", Json::array());
  if (listener.heard >= sent.size()) return timeout;
  *event = {nullptr, event_xid, sent[listener.heard++], no_instance, no_instance};
  return success;
}
Status nvmlGpmQueryDeviceSupport(Device device, GpmSupport* support) {
  support->supported = device_at(place_of(device)).contains("gpm") ? 1 : 0;
  return success;
}
Status nvmlGpmSampleAlloc(GpmSample* sample) {
  *sample = reinterpret_cast<GpmSample>(new Place{});
  return success;
}
Status nvmlGpmSampleGet(Device device, GpmSample sample) {
  *reinterpret_cast<Place*>(sample) = place_of(device);
  return outcome(device_at(place_of(device)), "gpm_sample");
}
Status nvmlGpmMigSampleGet(Device card, unsigned instance, GpmSample sample) {
  *reinterpret_cast<Place*>(sample) = {place_of(card).card, static_cast<int>(instance)};
  return success;
}
Status nvmlGpmMetricsGet(GpmMetrics* request) {
  const Json values = device_at(*reinterpret_cast<Place*>(request->later))["gpm"];
  for (auto& metric : std::span(request->metrics).first(request->count)) {
    metric.status = values.contains(std::to_string(metric.id)) ? success : not_supported;
    metric.value = values.value(std::to_string(metric.id), 0.0);
  }
  return success;
}
#endif
}
// NOLINTEND(readability-identifier-naming, *-reinterpret-cast)
