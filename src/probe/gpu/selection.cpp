#include "probe/gpu/selection.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace jobperf::probe {

GpuSelection select_gpus(const std::vector<GpuIdentity>& devices, const std::optional<std::string>& visible,
                         size_t count) {
  GpuSelection selection;
  const auto choose = [&](const auto& matches) {
    for (size_t position = 0; position < devices.size(); ++position) {
      if (matches(devices[position])) selection.chosen.insert(position);
    }
  };
  const std::string list = visible.value_or("");
  const auto entries = split(list, ',');
  const bool has_uuids = std::ranges::any_of(
      entries, [](auto entry) { return contains(entry, "GPU-") || contains(entry, "MIG-"); });

  // A device cgroup hides other jobs' GPUs and renumbers the job's own.
  const bool sees_only_its_own = count > 0 && devices.size() <= count;
  if (!has_uuids && (sees_only_its_own || (count == 0 && !visible))) {
    choose([](const GpuIdentity& /*device*/) { return true; });
    return selection;
  }

  for (const auto typed : entries) {
    const auto entry = trim(typed);
    const auto index = parse_integer(entry);
    if (!index && entry.size() <= std::string_view("GPU-").size())
      break;  // CUDA stops at an entry such as -1
    // An index means what it means to the vendor's runtime. The scheduler's own order, and the numbers of the
    // device files, can both differ from that. A UUID may be shortened.
    // A scheduler counts MIG instances where the runtime counts cards.
    const auto is_named = [&](const GpuIdentity& device) {
      if (index) return device.index == *index && (count == 0 || !device.is_mig);
      return device.uuid.starts_with(entry) || device.old_name == entry;
    };
    choose(is_named);
    if (!index && std::ranges::none_of(devices, is_named)) {
      choose([](const GpuIdentity& device) { return !device.is_reachable; });
    }
    selection.is_certain = selection.is_certain && !index;
  }
  if (selection.chosen.size() < count) selection.is_certain = false;
  return selection;
}

}  // namespace jobperf::probe
