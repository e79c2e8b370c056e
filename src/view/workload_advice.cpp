#include "view/workload_advice.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/text.hpp"
#include "view/job_list.hpp"
#include "view/printable.hpp"
#include "view/table.hpp"
#include "view/workload_list.hpp"

namespace jobperf::view {
namespace {

std::string paragraph_of(const std::string& text, const Style& style) {
  return "  " + wrap(printable(text), 2, style.width) + "\n";
}

// They are not indented, or the scheduler would ignore them.
std::string lines_to_paste(const Directives& directives) {
  std::string text = directives.command.empty() || directives.lines.empty()
                         ? ""
                         : "  Give " + directives.command + " these options:\n";
  for (const auto& line : directives.lines) text += printable(line) + "\n";
  return text;
}

std::string how_to_submit(const TaskList& tasks) {
  std::string text;
  for (const auto& command : tasks.commands) text += "  " + printable(command) + "\n";
  return text;
}

std::string advice_table(const std::vector<WorkloadAdvice>& all, const Style& style) {
  const auto user_of = [](const WorkloadAdvice& advice) { return advice.workload.name.user; };
  const bool has_one_user = std::ranges::count(all, user_of(all.front()), user_of) == std::ssize(all);
  Table table({{"Workload", Align::left},
               {.title = "User", .align = Align::left, .optional = true},
               {"Runs"},
               {.title = "Asked", .group = "Memory"},
               {.title = "Highest", .group = "Memory"},
               {.title = "Memory", .group = "Suggested"},
               optional_column("Cores", "Suggested"),
               optional_column("Walltime", "Suggested"),
               {.title = "GiB-h", .group = "Saved"},
               optional_column("Core-h", "Saved"),
               {"Basis", Align::left}});
  for (const auto& advice : all) {
    const Workload& workload = advice.workload;
    const Suggestion suggestion = advice.suggestion.value_or(Suggestion());
    const Resources& after = suggestion.directives.totals;
    const auto where = [](bool is_set, const Figure& figure) { return is_set ? figure : Figure(); };
    const bool is_provisional =
        !suggestion.provisional.empty() && (advice.sets_memory || !suggestion.directives.lines.empty());
    table.add(
        {{printable(workload.label())},
         {has_one_user ? "" : printable(workload.name.user)},
         count_cell(workload.runs),
         bytes_cell(advice.suggestion ? suggestion.before.memory_bytes : workload.most_requested_bytes),
         bytes_cell(spread_of_values(workload.peak_bytes).highest),
         bytes_cell(where(advice.sets_memory, after.memory_bytes)),
         count_cell(where(advice.sets_cores, after.cores)),
         duration_cell(where(advice.sets_time, after.walltime_seconds)),
         hours_cell(where(advice.sets_memory, advice.saved_gib_hours)),
         hours_cell(where(advice.sets_cores, advice.saved_core_hours)),
         {std::string(name_of(suggestion.memory_basis)) + (is_provisional ? ", provisional" : ""),
          suggestion.memory_basis == MemoryBasis::bounded && !is_provisional ? Tone::good : Tone::plain}});
  }
  return table.render(style);
}

std::string savings_of_all(const std::vector<WorkloadAdvice>& all) {
  double held = 0;
  double saved = 0;
  for (const auto& advice : all) {
    held += advice.held_gib_hours;
    saved += advice.saved_gib_hours;
  }
  if (held <= 0 || saved == 0) return "";
  return fmt::format(
      "With these requests, the same runs would have held {:.0f} % {} memory than their {} GiB-hours.",
      std::abs(saved) / held * 100, saved > 0 ? "less" : "more", hours_cell(held).text);
}

std::string details_of(const WorkloadAdvice& advice, const Style& style) {
  if (!advice.suggestion) return paragraph_of("There is no request: " + advice.why_none + ".", style);
  return lines_to_paste(advice.suggestion->directives) +
         paragraph_of(join(advice.suggestion->all_remarks(), " "), style);
}

using CsvCells = std::pair<NamedTexts, NamedFigures>;

CsvCells request_cells(NamedTexts texts, const Suggestion& suggestion, const std::string& remarks) {
  const Resources& before = suggestion.before;
  const Resources& after = suggestion.directives.totals;
  texts.emplace_back("memory_basis", name_of(suggestion.memory_basis));
  texts.emplace_back("provisional", suggestion.provisional);
  texts.emplace_back("directives", join(suggestion.directives.lines, " "));
  texts.emplace_back("remarks", remarks);
  NamedFigures figures{{"requested_cores", before.cores},
                       {"requested_memory_bytes", before.memory_bytes},
                       {"requested_walltime_seconds", before.walltime_seconds},
                       {"suggested_cores", after.cores},
                       {"suggested_memory_bytes", after.memory_bytes},
                       {"suggested_walltime_seconds", after.walltime_seconds}};
  return {std::move(texts), std::move(figures)};
}

CsvCells csv_cells(const WorkloadAdvice& advice) {
  CsvCells cells =
      request_cells(workload_texts(advice.workload), advice.suggestion.value_or(Suggestion()),
                    advice.suggestion ? join(advice.suggestion->all_remarks(), " ") : advice.why_none);
  cells.second.emplace_back("saved_gib_hours", advice.saved_gib_hours);
  cells.second.emplace_back("saved_core_hours", advice.saved_core_hours);
  std::ranges::copy(workload_figures(advice.workload), std::back_inserter(cells.second));
  return cells;
}

}  // namespace

std::string array_advice_sections(const ArrayAdvice& advice, const Style& style) {
  const auto tasks_text = [](const TaskList& tasks) {
    return counted(static_cast<double>(tasks.count), "Task");
  };
  std::string text;
  for (const auto& [tasks, suggestion] : advice.requests) {
    const bool is_usual = text.empty();
    const Resources& totals = suggestion.directives.totals;
    const std::string amounts =
        fmt::format("{} of memory ({}) and a time limit of {}", bytes_cell(totals.memory_bytes).text,
                    name_of(suggestion.memory_basis), duration_cell(totals.walltime_seconds).text);
    const std::string opening =
        is_usual ? "A few tasks need far more than the rest, so two arrays would waste less. This one needs "
                 : "This one needs ";
    text += section(is_usual ? "As Two Arrays: the Usual " + tasks_text(tasks)
                             : "As Two Arrays: the Other " + tasks_text(tasks),
                    paragraph_of(opening + amounts + ".", style) + how_to_submit(tasks), style);
  }
  if (advice.failed.count > 0)
    text += section("To Rerun the " + tasks_text(advice.failed) + " That Did Not Complete",
                    how_to_submit(advice.failed), style);
  if (!text.empty()) {
    text.pop_back();
    text +=
        hint("Each task keeps its index. If the script shares out its work by their number, run it whole.",
             style) +
        "\n";
  }
  return text;
}

std::string text_workload_advice(const std::vector<WorkloadAdvice>& all, const Style& style) {
  if (all.empty()) return no_job_matches;
  const std::string savings = savings_of_all(all);
  std::string text =
      section("Suggested Requests",
              advice_table(all, style) + (savings.empty() ? "" : "\n" + paragraph_of(savings, style)), style);
  for (const auto& advice : all) {
    text += section(printable(advice.workload.label().empty() ? "(none)" : advice.workload.label()),
                    details_of(advice, style), style);
  }
  for (const auto& [kind, format] :
       {std::pair(WorkloadKind::snakemake_rule, "snakemake"), {WorkloadKind::nextflow_process, "nextflow"}}) {
    if (std::ranges::any_of(
            all, [kind](const WorkloadAdvice& advice) { return advice.workload.name.kind == kind; }))
      text += fmt::format("Add --format {} for a file that applies these to the pipeline.\n\n", format);
  }
  text.pop_back();
  return text;
}

std::string csv_advice(const Advice& advice) {
  std::string text;
  const auto add = [&](const char* part, const TaskList& tasks, const Suggestion& suggestion) {
    const std::string remarks = suggestion.memory_reason.empty() ? "" : join(suggestion.all_remarks(), " ");
    const CsvCells cells =
        request_cells({{"for", part}, {"commands", join(tasks.commands, "; ")}}, suggestion, remarks);
    if (text.empty()) text = std::apply(csv_header, cells);
    text += std::apply(csv_row, cells);
  };
  add("all", {}, advice.suggestion);
  if (!advice.array) return text;
  for (const auto& request : advice.array->requests)
    add(&request == advice.array->requests.data() ? "usual" : "other", request.tasks, request.suggestion);
  if (advice.array->failed.count > 0) add("failed", advice.array->failed, {});
  return text;
}

std::string csv_workload_advice(const std::vector<WorkloadAdvice>& all) {
  std::string text = std::apply(csv_header, csv_cells({}));
  for (const auto& advice : all) text += std::apply(csv_row, csv_cells(advice));
  return text;
}

}  // namespace jobperf::view
