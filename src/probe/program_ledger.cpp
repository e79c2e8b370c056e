#include "probe/program_ledger.hpp"

#include <algorithm>
#include <utility>

#include "model/units.hpp"

namespace jobperf::probe {
namespace {

bool has_changed_much(const Program& now, const Program& told) {
  const double told_seconds = told.last_time - told.first_time;
  return now.cpu_seconds() > (told.cpu_seconds() * 1.1) + 0.1 ||
         now.memory_peak_bytes > (told.memory_peak_bytes * 1.05) + (4 * mib) ||
         now.last_time - now.first_time > (told_seconds * 2) + 2;
}

bool is_worth_a_row(const Program& program) {
  return has_changed_much(program, {});
}

}  // namespace

Program& ProgramLedger::program_of(const ProcessStat& process, double first_time) {
  if (entries_.size() >= 4 * most_programs_a_node && !entries_.contains(process.name)) {
    entries_.erase(std::ranges::min_element(
        entries_, {}, [](const auto& entry) { return significance_of(entry.second.program); }));
  }
  const auto [entry, is_new] = entries_.try_emplace(process.name);
  Program& program = entry->second.program;
  if (is_new) {
    program = {.name = process.name, .first_time = first_time};
    youngest_start_time_ = std::max(youngest_start_time_, first_time);
  }
  program.first_time = std::min(program.first_time, first_time);
  return program;
}

// A process that has run another program since the last scan gives that all its time since.
double ProgramLedger::add_cpu(Member& member, const Member* before, double time) {
  const ProcessStat& process = member.stat;
  const double since = before != nullptr ? last_.time : std::min(time, start_time_of(process, boot_time_));
  const ProcessStat none;
  const ProcessStat& earlier = before != nullptr ? before->stat : none;
  const double seconds = process.own_cpu_seconds - earlier.own_cpu_seconds;
  const double system_seconds = process.own_system_seconds - earlier.own_system_seconds;
  Program& program = program_of(process, since);
  if (earlier.name != process.name) ++program.processes;
  program.system_seconds += system_seconds;
  program.user_seconds += seconds - system_seconds;
  program.last_time = time;
  member.cores = std::clamp(seconds / std::max(time - since, 0.01), process.state == 'R' ? 1.0 : 0.0,
                            std::max(1.0, process.threads));
  return seconds;
}

// What the job has used beyond its living processes goes to those that have ended, as far as they can have
// used it. The rest was that of processes which no scan met.
void ProgramLedger::add_last_moments(const Members& ended, double unseen_seconds, double time) {
  double cores = 0;
  for (const auto& [pid, member] : ended) cores += member.cores;
  if (cores <= 0 || unseen_seconds <= 0) return;
  const double seconds = std::min(unseen_seconds / cores, time - last_.time);
  for (const auto& [pid, member] : ended) {
    Program& program = program_of(member.stat, last_.time);
    const double system_share = program.system_seconds / std::max(program.cpu_seconds(), 0.1);
    program.system_seconds += member.cores * seconds * system_share;
    program.user_seconds += member.cores * seconds * (1 - system_share);
    if (member.cores > 0) program.last_time = std::max(program.last_time, last_.time + seconds);
  }
}

// Processes of one program may share pages, so together they have no more than the other programs leave of
// the job's memory. A single one's high-water mark also remembers what it held between scans.
void ProgramLedger::add_memory(double held_bytes) {
  struct Held {
    double sum = 0;
    double largest = 0;
    double mark = 0;
  };
  std::map<std::string_view, Held> by_name;
  for (const auto& [pid, member] : members_) {
    Held& held = by_name[member.stat.name];
    held.sum += member.memory.held_bytes;
    held.largest = std::max(held.largest, member.memory.held_bytes - member.memory.shared_bytes);
    held.mark = std::max(held.mark, member.memory.high_water_bytes - member.mapped_peak_bytes);
  }
  for (const auto& [name, held] : by_name) held_bytes -= held.largest;
  for (auto& [name, entry] : entries_) {
    const auto found = by_name.find(name);
    if (found == by_name.end()) continue;
    const Held& held = found->second;
    double& peak = entry.program.memory_peak_bytes;
    peak = std::max({peak, held.mark, std::min(held.sum, held_bytes + held.largest)});
  }
}

void ProgramLedger::add(const Procfs& procfs, const ProcessScan& scan, const Totals& totals) {
  Members ended = std::exchange(members_, {});
  double seen_seconds = 0;
  for (const ProcessStat& process : scan.worker_stats) {
    const auto known = ended.find(process.pid);
    const Member* before = known != ended.end() && known->second.stat.start_ticks == process.start_ticks
                               ? &known->second
                               : nullptr;
    Member& member = members_[process.pid] = {.stat = process};
    const bool is_same_program = before != nullptr && before->stat.name == process.name;
    // Without a page fault it cannot have grown.
    member.memory = is_same_program && before->stat.own_faults == process.own_faults
                        ? before->memory
                        : procfs.memory(process.pid).value_or(ProcessMemory{});
    member.mapped_peak_bytes =
        std::max(member.memory.mapped_file_bytes, is_same_program ? before->mapped_peak_bytes : 0);
    seen_seconds += add_cpu(member, before, totals.time);
    if (before != nullptr) ended.erase(known);
  }
  add_last_moments(ended, totals.cpu_seconds - last_.cpu_seconds - seen_seconds, totals.time);
  add_memory(totals.held_bytes);
  last_ = totals;
  cpu_seconds_ = scan.cpu_seconds;
  system_seconds_ = scan.system_seconds;
}

bool ProgramLedger::is_due(double time) const {
  constexpr double scans_in_a_lifetime = 8;
  return time - last_.time > (time - youngest_start_time_) / scans_in_a_lifetime;
}

std::optional<ProgramList> ProgramLedger::take_news(bool all) {
  ProgramList news{.user_seconds = std::max(0.0, cpu_seconds_ - system_seconds_),
                   .system_seconds = system_seconds_};
  for (auto& [name, entry] : entries_) {
    const bool is_news = all ? is_worth_a_row(entry.program) && entry.program.last_time > entry.told.last_time
                             : has_changed_much(entry.program, entry.told);
    if (is_news) news.programs.push_back(entry.told = entry.program);
  }
  const bool has_used_more = cpu_seconds_ > (told_cpu_seconds_ * (all ? 1 : 1.1)) + (all ? 0 : 1);
  if (news.programs.empty() && !has_used_more) return std::nullopt;
  told_cpu_seconds_ = cpu_seconds_;
  return news;
}

}  // namespace jobperf::probe
