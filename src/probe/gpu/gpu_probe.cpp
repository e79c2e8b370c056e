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

// AMD's driver, and NVIDIA's before 535, report pids of the host's PID namespace, which always has this
// number.
bool in_first_pid_namespace(const std::string& root) {
  return os::read_link(root + "/proc/self/ns/pid").value_or("pid:[4026531836]") == "pid:[4026531836]";
}

// Where /proc hides other users' processes, signal 0 still tells them from those that have ended.
Owner owner_of_invisible(int pid, const std::string& root) {
  if (!in_first_pid_namespace(root)) return Owner::untraceable;
  return pid > 0 && kill(pid, 0) != 0 && errno == EPERM ? Owner::stranger : Owner::unseen;
}

}  // namespace

GpuProbe::Watched::Watched(std::shared_ptr<GpuReader> device, bool chosen, Claim claim, bool in_pid_namespace)
    : reader(std::move(device)),
      detail(
          reader->request_detail(claim == Claim::shared ? GpuDetail::card_and_each_user : GpuDetail::card)),
      is_chosen(chosen),
      share(claim, in_pid_namespace) {
  if (!chosen) *detail = GpuDetail::users_only;
}

bool GpuProbe::start(double patience_seconds, const ListJob& list_job) {
  if (discovery_problem_) return true;
  const auto* found = fleet_->vendors(patience_seconds);
  if (found == nullptr) return false;

  watch(found->nvidia, "CUDA_VISIBLE_DEVICES", list_job);
  // On a node with NVIDIA cards, working or not, an AMD GPU is taken for the processor's built-in one.
  const std::string& trouble = found->nvidia.problem;
  const bool has_nvidia = !found->nvidia.readers.empty() || (!trouble.empty() && !means_no_gpu(trouble));
  if (scope_.use == GpuUse::shared || !has_nvidia) watch(found->amd, "ROCR_VISIBLE_DEVICES", list_job);
  expected_count_ = std::max(static_cast<size_t>(scope_.count), chosen_count());
  discovery_problem_ = has_nvidia ? trouble : "";
  if (!has_nvidia && found->amd.readers.empty()) {
    discovery_problem_ = trouble.empty() ? no_gpu_driver : trouble;
  }
  return true;
}

std::optional<std::string> GpuProbe::visible_devices(size_t present, const char* variable,
                                                     const ListJob& list_job) const {
  if (assigned_) return assigned_;
  // A script may have narrowed the vendor's variable, and a site may not set it.
  auto visible = os::variable_if_set(variable);
  const auto count = static_cast<size_t>(scope_.count);
  const auto indices = os::variable_if_set(scope_.index_variable);
  if (indices && (!visible || split(*visible, ',').size() < count)) visible = indices;
  if (visible || present <= count || count == 0) return visible;
  // A sampler that joined the job from outside has none of its variables.
  for (const int pid : list_job()) {
    const auto own = procfs_.variable(pid, variable);
    if (own && (!visible || own->size() > visible->size())) visible = own;
  }
  return visible;
}

void GpuProbe::watch(const GpuVendor& vendor, const char* variable, const ListJob& list_job) {
  std::vector<GpuIdentity> identities;
  identities.reserve(vendor.readers.size());
  for (const auto& reader : vendor.readers) identities.push_back(reader->identity());
  const GpuSelection selection = select_gpus(
      identities, visible_devices(identities.size(), variable, list_job), static_cast<size_t>(scope_.count));
  Claim claim = selection.is_certain ? Claim::certain : Claim::guessed;
  // A hook is not told whether its job has a whole card or a shard of one.
  if (assigned_) claim = Claim::assigned;
  if (scope_.use == GpuUse::shared) claim = Claim::shared;
  for (size_t position = 0; position < identities.size(); ++position) {
    const bool chosen = selection.chosen.contains(position);
    if (chosen || !selection.is_certain)
      devices_.emplace_back(vendor.readers[position], chosen, claim, !in_first_pid_namespace(root_));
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
    if (assigned_ && !processes_.contains(pid)) new_strangers_.push_back(pid);
    return {process->name.starts_with("nvidia-cuda-mps") ? Owner::mps_server : Owner::stranger};
  };
  KnownProcesses current;
  for (const auto& device : devices_) {
    for (const auto& user : device.reader->latest().users.items) {
      const auto known = processes_.find(user.pid);
      const bool is_settled = known != processes_.end() && known->second.owner != Owner::unconfirmed;
      current[user.pid] = is_settled ? known->second : identify(user.pid);
    }
  }
  processes_ = std::move(current);
}

// If the GPUs were guessed from indices, one that the job is seen on replaces one that it has never used.
void GpuProbe::follow_the_job() {
  const auto is_ours = [&](const GpuUser& user) { return processes_.at(user.pid).owner == Owner::job; };
  for (auto& device : devices_)
    device.has_had_job =
        device.has_had_job || std::ranges::any_of(device.reader->latest().users.items, is_ours);
  for (auto& device : devices_) {
    if (!device.has_had_job || device.is_chosen) continue;
    device.is_chosen = true;
    *device.detail = GpuDetail::card_and_each_user;
    device.reader->start();
    device.reader->await();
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

DieUse GpuProbe::use_of_other_die(const Watched& die) const {
  const auto module = die.reader->identity().module;
  const auto other = std::ranges::find_if(devices_, [&](const Watched& device) {
    return module && &device != &die && device.is_chosen && device.reader->identity().module == module;
  });
  return other == devices_.end() ? DieUse::not_held
                                 : other->share.use_of(other->reader->latest(), processes_);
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
  for (const auto& device : devices_) device.reader->start();
  for (const auto& device : devices_) device.reader->await();
  // From outside, a job's first process may be seen on a card before it is known to be the job's.
  for (const int pid : std::exchange(new_strangers_, {})) {
    if (processes_.contains(pid)) processes_.at(pid).owner = Owner::unconfirmed;
  }
  identify_users(list_job);
  follow_the_job();
  identify_users(list_job);
  sample.gpu_problem = problem();
  for (auto& device : devices_) {
    if (!device.is_chosen) continue;
    sample.gpus.push_back(device.share.attribute(device.reader->identity(), device.reader->latest(),
                                                 processes_, sample.last, use_of_other_die(device)));
    *device.detail = sample.gpus.back().is_shared ? GpuDetail::card_and_each_user : GpuDetail::card;
  }
}

const GpuReader& GpuProbe::reader_of(const GpuSample& gpu) const {
  const auto is_it = [&](const Watched& device) { return device.reader->identity().uuid == gpu.uuid; };
  return *std::ranges::find_if(devices_, is_it)->reader;
}

}  // namespace jobperf::probe
