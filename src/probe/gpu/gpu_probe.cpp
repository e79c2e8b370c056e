#include "probe/gpu/gpu_probe.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "model/text.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "probe/gpu/selection.hpp"

namespace jobperf::probe {
namespace {

constexpr double shortest_interval_seconds = 0.2;  // NVML's activity counters need more than 0.1 s
constexpr double read_patience_seconds = 0.5;
constexpr double hang_seconds = 3;  // until then, a slow device's last reading stands

std::optional<std::string> variable_if_set(const std::string& name) {
  for (const auto& entry : os::environment()) {
    if (!name.empty() && entry.starts_with(name + "=")) return entry.substr(name.size() + 1);
  }
  return std::nullopt;
}

// Drivers speak of the first PID namespace, whose number the kernel fixes.
bool in_first_pid_namespace(const std::string& root) {
  return os::read_link(root + "/proc/self/ns/pid").value_or("pid:[4026531836]") == "pid:[4026531836]";
}

// Where /proc hides other users' processes, signal 0 still tells them from those that have ended.
Owner owner_of_invisible(int pid, const std::string& root) {
  if (!in_first_pid_namespace(root)) return Owner::untraceable;
  return pid > 0 && kill(pid, 0) != 0 && errno == EPERM ? Owner::stranger : Owner::unseen;
}

}  // namespace

GpuProbe::Watched::Watched(const std::shared_ptr<GpuDevice>& device, bool chosen, Claim claim)
    : identity(device->identity()),
      is_chosen(chosen),
      reader([device, wanted = detail] { return device->read(*wanted); }),
      share(claim) {
  *detail = claim == Claim::shared ? GpuDetail::card_and_each_user : GpuDetail::card;
  if (!chosen) *detail = GpuDetail::users_only;
}

bool GpuProbe::start(double patience_seconds, const ListJob& list_job) {
  if (discovery_problem_) return true;
  if (!discovery_) {
    discovery_.emplace([root = root_] { return Inventories{find_nvidia_gpus(), find_amd_gpus(root)}; });
    discovery_->start();
  }
  const auto found = discovery_->result(patience_seconds);
  if (!found) return false;

  watch(found->nvidia, "CUDA_VISIBLE_DEVICES", list_job);
  // Beside NVIDIA's cards, working or not, an AMD one is part of the processor and no job's own.
  const std::string& trouble = found->nvidia.problem;
  const bool has_nvidia = !found->nvidia.devices.empty() || (!trouble.empty() && !means_no_gpu(trouble));
  if (scope_.use == GpuUse::shared || !has_nvidia) watch(found->amd, "ROCR_VISIBLE_DEVICES", list_job);
  expected_count_ = std::max(static_cast<size_t>(scope_.count), chosen_count());
  discovery_problem_ = has_nvidia ? trouble : "";
  if (!has_nvidia && found->amd.devices.empty()) {
    discovery_problem_ = trouble.empty() ? no_gpu_driver : trouble;
  }
  return true;
}

void GpuProbe::watch(const GpuInventory& inventory, const char* variable, const ListJob& list_job) {
  // A script may have narrowed the vendor's variable, and a site may not set it.
  auto visible = variable_if_set(variable);
  const auto count = static_cast<size_t>(scope_.count);
  const auto indices = variable_if_set(scope_.index_variable);
  if (indices && (!visible || split(*visible, ',').size() < count)) visible = indices;
  if (!visible && inventory.devices.size() > count && count > 0) {
    // A sampler that joined the job from outside has none of its variables.
    for (const int pid : list_job()) {
      const auto own = procfs_.variable(pid, variable);
      if (own && (!visible || own->size() > visible->size())) visible = own;
    }
  }

  std::vector<GpuIdentity> identities;
  identities.reserve(inventory.devices.size());
  for (const auto& device : inventory.devices) identities.push_back(device->identity());
  const GpuSelection selection = select_gpus(identities, visible, count);
  Claim claim = selection.is_certain ? Claim::certain : Claim::guessed;
  if (scope_.use == GpuUse::shared) claim = Claim::shared;
  for (size_t position = 0; position < identities.size(); ++position) {
    const bool chosen = selection.chosen.contains(position);
    if (chosen || !selection.is_certain) devices_.emplace_back(inventory.devices[position], chosen, claim);
  }
}

void GpuProbe::read_devices() {
  if (os::now() >= next_read_time_) {
    for (auto& device : devices_) device.reader.start();
    next_read_time_ = os::now() + shortest_interval_seconds;
  }
  for (auto& device : devices_) {
    auto reading = device.reader.result(read_patience_seconds);
    const bool hangs = !reading || device.reader.busy_seconds() > hang_seconds;
    device.reading = hangs ? GpuReading::failed(driver_hangs) : std::move(*reading);
  }
}

// The job is scanned only when a new process turns up on a card.
void GpuProbe::identify_users(const ListJob& list_job) {
  std::optional<std::vector<int>> job;
  const auto identify = [&](int pid) -> KnownProcess {
    if (!job) job = list_job();
    const auto process = procfs_.stat(pid);
    if (!process) return {owner_of_invisible(pid, root_)};
    if (std::ranges::count(*job, pid) > 0) return {Owner::job, process->name};
    return {process->name.starts_with("nvidia-cuda-mps") ? Owner::mps_server : Owner::stranger};
  };
  KnownProcesses current;
  for (const auto& device : devices_) {
    for (const auto& user : device.reading.users.items) {
      const auto known = processes_.find(user.pid);
      current[user.pid] = known == processes_.end() ? identify(user.pid) : known->second;
    }
  }
  processes_ = std::move(current);
}

// Where the choice was a guess from indices, a device that the job really uses displaces one that it has not.
void GpuProbe::follow_the_job() {
  const auto is_ours = [&](const GpuUser& user) { return processes_.at(user.pid).owner == Owner::job; };
  for (auto& device : devices_)
    device.has_had_job = device.has_had_job || std::ranges::any_of(device.reading.users.items, is_ours);
  for (auto& device : devices_) {
    if (!device.has_had_job || device.is_chosen) continue;
    device.is_chosen = true;
    *device.detail = GpuDetail::card_and_each_user;
    device.reader.start();
    device.reading = device.reader.result(read_patience_seconds).value_or(device.reading);
    const auto guessed = std::ranges::find_if(
        devices_, [](const Watched& other) { return other.is_chosen && !other.has_had_job; });
    if (guessed == devices_.end() || chosen_count() <= expected_count_) continue;
    guessed->is_chosen = false;
    *guessed->detail = GpuDetail::users_only;
  }
  if (static_cast<size_t>(std::ranges::count_if(devices_, &Watched::has_had_job)) >=
      std::max<size_t>(expected_count_, 1)) {
    devices_.remove_if([](const Watched& device) { return !device.is_chosen; });
  }
}

size_t GpuProbe::chosen_count() const {
  return static_cast<size_t>(std::ranges::count_if(devices_, &Watched::is_chosen));
}

std::string GpuProbe::problem() const {
  if (!discovery_problem_->empty() || chosen_count() >= static_cast<size_t>(scope_.count))
    return *discovery_problem_;
  return "only " + std::to_string(chosen_count()) + " of the job's " + counted(scope_.count, "GPU") +
         " could be identified";
}

void GpuProbe::add_to(Sample& sample, double patience_seconds, const ListJob& list_job) {
  if (scope_.use == GpuUse::none) return;
  if (!start(patience_seconds, list_job)) {
    sample.gpu_problem = "the GPU driver has not finished starting";
    return;
  }
  read_devices();
  identify_users(list_job);
  follow_the_job();
  identify_users(list_job);
  sample.gpu_problem = problem();
  for (auto& device : devices_) {
    if (!device.is_chosen) continue;
    sample.gpus.push_back(device.share.attribute(device.identity, device.reading, processes_, sample.last));
    *device.detail = sample.gpus.back().is_shared ? GpuDetail::card_and_each_user : GpuDetail::card;
  }
}

}  // namespace jobperf::probe
