#include "analysis/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/waiting.hpp"
#include "model/text.hpp"

namespace jobperf {
namespace {

struct Ending {
  std::string_view state;
  Level level;
  const char* message;
};

constexpr auto endings = std::to_array<Ending>({
    {"FAILED", Level::failed, "The job failed"},
    {"TIMEOUT", Level::failed, "The job ran out of time"},
    {"OUT_OF_MEMORY", Level::failed, "The job ran out of memory"},
    {"NODE_FAIL", Level::failed, "A node failed under the job"},
    {"BOOT_FAIL", Level::failed, "A node failed to start"},
    {"DEADLINE", Level::failed, "The job missed its deadline"},
    {"CANCELLED", Level::note, "The job was cancelled"},
    {"PREEMPTED", Level::note, "The job was preempted"},
    {"REQUEUED", Level::note, "The job was requeued"},
    {"SUSPENDED", Level::note, "The job is suspended"},
});

// By Linux's numbers, with what most often sends each.
std::string signal_text(int number) {
  constexpr auto names = std::to_array<std::string_view>(
      {"SIGHUP", "SIGINT", "SIGQUIT", "SIGILL, an instruction that this processor lacks", "SIGTRAP",
       "SIGABRT, a failed check in the program", "SIGBUS, a bad access to memory",
       "SIGFPE, an error in arithmetic", "SIGKILL", "SIGUSR1", "SIGSEGV, a bad access to memory", "SIGUSR2",
       "SIGPIPE, a write to a closed pipe", "SIGALRM", "SIGTERM"});
  const bool is_known = number <= std::ssize(names);
  return fmt::format("signal {}{}", number,
                     is_known ? fmt::format(" ({})", names.at(static_cast<size_t>(number) - 1)) : "");
}

bool is_close_to_its_time_limit(const Report& report) {
  constexpr double close_percent = 90;
  return report.job.is_running() && report.kind != JobKind::array &&
         report.efficiency.walltime.value_or(0) > close_percent;
}

Tones tones_of(const Report& report) {
  const Usage& used = report.used;
  // A figure is fine only if the rules have seen all of it, and had something to hold it against.
  const auto unless_found = [&](const Figure& percent, bool is_whole) {
    return report.is_judged && percent && is_whole ? Level::ok : Level::unknown;
  };
  const Total& busy = used.gpus.utilization_mean_percent;
  const bool judges_gpus = report.gpus.value_or(0) > 0 && busy.is_whole();
  Tones tones{
      level_of_state(report.job.state),
      is_close_to_its_time_limit(report) ? Level::warning : unless_found(report.efficiency.walltime, true),
      unless_found(report.efficiency.cpu, used.cpu().is_whole()),
      unless_found(report.efficiency.memory, used.memory_peak().is_whole()),
      unless_found(busy.estimate, judges_gpus),
      unless_found(used.gpus.memory_percent, judges_gpus)};
  for (const auto& finding : report.findings) {
    Level& tone = tones.*info_of(finding.rule).figure;
    tone = std::max(tone, finding.level);
  }
  return tones;
}

std::optional<Verdict> verdict_of_ending(const Report& report) {
  const Job& job = report.job;
  const char* part = report.kind == JobKind::array ? "task" : "component";
  const auto has_failed = [](const Report& one) { return level_of_state(one.job.state) == Level::failed; };
  if (const auto failed = std::ranges::count_if(report.parts, has_failed); failed > 0) {
    return Verdict{Level::failed, fmt::format("{} of its {} failed", failed, counted(job.task_count, part)),
                   fmt::format("The first was {}.", std::ranges::find_if(report.parts, has_failed)->job.id)};
  }
  const auto* ending = std::ranges::find(endings, job.state, &Ending::state);
  if (ending == endings.end()) return std::nullopt;
  Verdict verdict{ending->level, ending->message};
  if (!job.exceeded_limit.empty()) verdict.message = "The job exceeded its " + job.exceeded_limit + " limit";
  if (!job.has_started()) verdict.detail = "It never ran.";
  if (job.exit_code > 0) verdict.detail = fmt::format("Its exit code was {}.", *job.exit_code);
  if (job.exit_signal > 0 && (job.state == "FAILED" || job.is_command()))
    verdict.detail = "It was ended by " + signal_text(*job.exit_signal) + ".";
  if (const double count = report.parts.empty() ? 0 : report.part_states.at(job.state);
      count > 0 && count < job.task_count)
    verdict.message =
        fmt::format("{} of its {} ended as {}", count, counted(job.task_count, part), job.state);
  return verdict;
}

Verdict verdict_of(const Report& report) {
  const Job& job = report.job;
  const Usage& used = report.used;
  const auto because = [](const Figure& figure) { return "The reason: " + figure.reason() + "."; };
  const auto ending = verdict_of_ending(report);
  if (ending && ending->level == Level::failed) return *ending;
  if (std::ranges::count(report.findings, Level::warning, &Finding::level) > 0)
    return {Level::warning, ending ? ending->message + ", and needs attention" : "Needs attention"};
  if (ending) return *ending;
  if (!job.has_started()) {
    std::vector<std::string> sentences;
    if (const auto waiting = why_it_waits(report)) sentences = {waiting->why, waiting->what_to_do};
    if (!job.reason.empty()) sentences.push_back("The scheduler's reason: " + job.reason + ".");
    return {Level::unknown, job.has_ended() ? "The job never ran" : "Waiting to start", join(sentences, " ")};
  }
  if (is_close_to_its_time_limit(report))
    return {Level::warning, "Close to its time limit", "It will be stopped there."};
  if (!report.findings.empty()) return {Level::note, "There is room to improve"};
  if (!used.cores_mean && !used.memory_peak().estimate)
    return {Level::unknown, "Nothing is measured", because(used.cores_mean)};
  if (used.incomplete) return {Level::unknown, "Only a part of the job was measured", "The notes say which."};
  if (!used.memory_peak().estimate)
    return {Level::unknown, "Its memory use is not known", because(used.memory_peak().estimate)};
  if (const Figure& busy = used.gpus.utilization_mean_percent.estimate;
      !busy && (report.gpus.value_or(0) > 0 || job.shares_gpus))
    return {Level::unknown, "Its GPU use is not known", because(busy)};
  if (job.state == "UNKNOWN")
    return {Level::unknown, "No trouble for as long as it was seen", "How it ended is not known."};
  if (job.is_command())
    return {Level::ok, "No trouble seen", "A command outside a scheduler has no request to improve."};
  if (!report.is_judged) {
    return {Level::unknown, job.has_ended() ? "Too short to judge" : "No trouble so far",
            "The request is judged only after some minutes of work."};
  }
  return {Level::ok, "Healthy", "jobperf sees nothing to change."};
}

}  // namespace

Level level_of_state(std::string_view state) {
  if (state == "RUNNING" || state == "COMPLETED") return Level::ok;
  const auto* ending = std::ranges::find(endings, state, &Ending::state);
  return ending == endings.end() ? Level::unknown : ending->level;
}

void add_verdict(Report& report, const Thresholds& limits) {
  report.tones = tones_of(report);
  report.verdict = verdict_of(report);
  // Where some GPUs are at fault, the busy ones beside them are not.
  for (auto& node : report.nodes) {
    for (auto& gpu : node.gpus.items) {
      const Figure& percent = gpu.totals.utilization_mean_percent.estimate;
      if (percent)
        gpu.tone =
            *percent < limits.gpu_note_percent ? report.tones.gpu : std::min(report.tones.gpu, Level::ok);
    }
  }
}

}  // namespace jobperf
