#include "probe/detail_probe.hpp"

#include <algorithm>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "os/system.hpp"

namespace jobperf::probe {

DetailProbe::Known DetailProbe::identify(const ProcessStat& process) const {
  constexpr size_t longest_command = 400;
  std::string command = procfs_.file(process.pid, "cmdline").substr(0, longest_command);
  std::ranges::replace(command, '\0', ' ');
  Known known{.name = process.name,
              .command = trim(command).empty() ? process.name : std::string(trim(command))};
  if (scope_.step_cgroup_prefix.empty()) return known;
  const std::string cgroups = procfs_.file(process.pid, "cgroup");
  if (const size_t at = cgroups.rfind("/" + scope_.step_cgroup_prefix); at != std::string::npos) {
    const size_t start = at + 1 + scope_.step_cgroup_prefix.size();
    known.step = cgroups.substr(start, cgroups.find_first_of("/\n", start) - start);
  } else {
    known.step = procfs_.variable(process.pid, scope_.step_variable).value_or(scope_.script_step);
    if (known.step.starts_with('-')) known.step = scope_.script_step;  // only a step of its own has a number
  }
  return known;
}

NodeDetail DetailProbe::read(const std::vector<ProcessStat>& processes, double time) {
  const double seconds = time - std::exchange(time_, time);
  NodeDetail detail{.time = time};
  decltype(known_) now_known;
  std::set<int> allowed;
  std::vector<int> last_cpus;
  for (const auto& process : processes) {
    const std::pair key(process.pid, process.start_ticks);
    const auto found = known_.find(key);
    const Known* before = found == known_.end() ? nullptr : &found->second;
    Known known = before != nullptr && before->name == process.name ? *before : identify(process);
    known.cpu_seconds = process.own_cpu_seconds;
    known.io = procfs_.io(process.pid);
    const auto cpus = os::allowed_cpus(process.pid);
    if (std::exchange(last_cpus, cpus) != cpus) allowed.insert(cpus.begin(), cpus.end());

    const auto io_rate = [&](double ProcessIo::* bytes) -> Figure {
      if (!known.io) return Absent{"the kernel does not tell"};
      return before != nullptr && before->io ? Figure((*known.io.*bytes - *before->io.*bytes) / seconds)
                                             : Absent{read_once};
    };
    detail.processes.push_back(
        {.pid = process.pid,
         .name = process.name,
         .state = std::string(1, process.state),
         .cores = before != nullptr ? Figure((known.cpu_seconds - before->cpu_seconds) / seconds)
                                    : Absent{read_once},
         .cpu_seconds = known.cpu_seconds,
         .memory_bytes =
             procfs_.memory(process.pid).value_or(ProcessMemory{process.resident_bytes}).held_bytes,
         .threads = process.threads,
         .parent = process.parent,
         .step = known.step,
         .allowed_cpus = compress_numbers({cpus.begin(), cpus.end()}),
         .read_rate = io_rate(&ProcessIo::read_bytes),
         .write_rate = io_rate(&ProcessIo::written_bytes),
         .command = known.command});
    now_known.emplace(key, std::move(known));
  }
  known_ = std::move(now_known);
  detail.cpus = read_cpus(allowed);
  return detail;
}

std::vector<CpuLoad> DetailProbe::read_cpus(const std::set<int>& allowed) {
  constexpr size_t idle_field = 4;
  constexpr size_t waiting_field = 5;
  constexpr size_t counted_fields = 9;  // the later ones are already part of user time
  const std::string text = procfs_.system_file("stat");
  std::vector<CpuLoad> loads;
  for (const auto line : split(text, '\n')) {
    if (!line.starts_with("cpu")) break;
    const auto fields = split(line, ' ');
    const auto number = static_cast<int>(parse_integer(fields[0].substr(3)).value_or(-1));
    CpuTicks ticks;
    for (size_t field = 1; field < std::min(fields.size(), counted_fields); ++field) {
      const double count = parse_number(fields[field]).value_or(0);
      ticks.all += count;
      if (field != idle_field && field != waiting_field) ticks.busy += count;
    }
    const CpuTicks before = std::exchange(ticks_[number], ticks);
    if (allowed.contains(number))
      loads.push_back({number, before.all > 0 ? percent(ticks.busy - before.busy, ticks.all - before.all)
                                              : Absent{read_once}});
  }
  return loads;
}

}  // namespace jobperf::probe
