#include "view/advice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "model/text.hpp"
#include "model/units.hpp"
#include "view/printable.hpp"
#include "view/table.hpp"
#include "view/workload_advice.hpp"

namespace jobperf::view {
namespace {

std::string hours_text(double hours, const char* unit) {
  return fmt::format("{:.{}f} {}-hours", hours, hours < 10 ? 2 : 0, unit);
}

std::string savings_sentence(const Savings& savings) {
  constexpr double least_hours = 0.005;
  const auto clause = [&](const char* start, double core_hours, double gpu_hours, double bytes,
                          const char* end) {
    std::vector<std::string> amounts;
    if (core_hours >= least_hours) amounts.push_back(hours_text(core_hours, "core"));
    if (gpu_hours >= least_hours) amounts.push_back(hours_text(gpu_hours, "GPU"));
    if (bytes > 0) amounts.push_back(format_bytes(bytes) + " of memory");
    return amounts.empty() ? "" : start + join(amounts, " and ") + end;
  };
  return clause("Each run saves ", savings.core_hours, savings.gpu_hours, savings.memory_bytes, ". ") +
         clause("Over its whole time limit it asks for ", savings.reserved_core_hours,
                savings.reserved_gpu_hours, 0, " less, so it may start sooner.");
}

std::string command_line(const Directives& directives) {
  return directives.command.empty() ? "" : "Give " + directives.command + " these options:\n";
}

std::string remarks_of(const Suggestion& suggestion, const Style& style) {
  std::vector<std::string> sentences = suggestion.all_remarks();
  sentences.insert(sentences.begin(), savings_sentence(suggestion.savings()));
  std::string text;
  for (const auto& sentence : sentences) {
    if (!sentence.empty()) text += "  " + wrap(printable(trim(sentence)), 2, style.width) + "\n";
  }
  return text;
}

std::string comparison(const Suggestion& suggestion, const Style& style) {
  Table table({{.align = Align::left}, {"Requested"}, {"Suggested"}});
  const auto add = [&](const char* label, Figure Resources::* amount, Cell (*cell)(const Figure&)) {
    const Figure& before = suggestion.before.*amount;
    const Figure& after = suggestion.directives.totals.*amount;
    if (before.value_or(0) == 0 && after.value_or(0) == 0) return;
    Cell suggested = cell(after);
    suggested.tone = after.value_or(0) == before.value_or(0) ? Tone::quiet : Tone::heading;
    table.add({{label}, cell(before), suggested});
  };
  add("Nodes", &Resources::nodes, count_cell);
  add("Total CPU Cores", &Resources::cores, count_cell);
  add("Total Mem", &Resources::memory_bytes, bytes_cell);
  add("Total GPUs", &Resources::gpus, count_cell);
  add("Walltime", &Resources::walltime_seconds, duration_cell);
  return table.render(style);
}

std::string diff_line(const DiffLine& line, const Style& style) {
  std::string text = line.mark + line.text;
  if (style.bars) {
    text.erase(text.find_last_not_of("\r\n") + 1);
    std::ranges::replace(text, '\t', ' ');
    Tone tone = line.mark == '+' ? Tone::good : Tone::bad;
    if (line.mark == ' ') tone = Tone::plain;
    return style.paint(printable(text), tone) + "\n";
  }
  return text.ends_with('\n') ? text : text + "\n\\ No newline at end of file\n";
}

}  // namespace

// Directives stand together, so one hunk holds them all.
std::string unified_diff(const Diff& diff, const std::string& path, const Style& style) {
  constexpr std::ptrdiff_t context = 3;
  const auto is_change = [](const DiffLine& line) { return line.mark != ' '; };
  auto first = std::ranges::find_if(diff, is_change);
  if (first == diff.end()) return "";
  auto end = std::ranges::find_if(diff.rbegin(), diff.rend(), is_change).base();
  first -= std::min(context, first - diff.begin());
  end += std::min(context, diff.end() - end);
  const auto lines_but = [&](char mark) {
    return (end - first) - std::ranges::count(first, end, mark, &DiffLine::mark);
  };
  std::string text = fmt::format("--- {0}\n+++ {0}\n@@ -{1},{2} +{1},{3} @@\n", printable(path),
                                 first - diff.begin() + 1, lines_but('+'), lines_but('-'));
  for (; first != end; ++first) text += diff_line(*first, style);
  return text;
}

std::string findings_section(const std::vector<Finding>& findings, const Style& style) {
  std::string body;
  for (const auto& finding : findings) {
    const std::string mark = style.paint(finding.level == Level::warning ? "!" : "-", tone_of(finding.level));
    body += "  " + mark + " " + wrap(printable(finding.message), 4, style.width) + "\n";
  }
  return body.empty() ? "" : section("Findings", body, style);
}

std::string suggestion_section(const Report& report, const Style& style) {
  const bool is_array = report.kind == JobKind::array;
  if (!report.suggestion || !report.suggestion->is_worth_showing) return "";
  const Directives& directives = report.suggestion->directives;
  std::string body =
      directives.lines.empty() || directives.command.empty() ? "" : "  " + command_line(directives);
  for (const auto& line : directives.lines) body += "  " + printable(line) + "\n";
  body += remarks_of(*report.suggestion, style);
  if (!directives.lines.empty() && directives.command.empty()) {
    const std::string id = printable(report.job.id);
    body += hint(
        fmt::format("To change your script: jobperf advise {} --script FILE --write", shell_word(id)), style);
  }
  return section(is_array ? "Suggested Request, for Each Task" : "Suggested Request", body, style);
}

std::string text_advice(const Advice& advice, const Style& style) {
  const Suggestion& suggestion = advice.suggestion;
  const Report& first = advice.reports->front();
  const std::string basis = suggestion.runs > 1 ? counted(static_cast<double>(suggestion.runs), "Run")
                                                : "Job " + printable(first.job.id);
  std::string text = advice.reports->size() == 1 ? findings_section(advice.findings, style) : "";
  if (advice.array) text += array_advice_sections(*advice.array, style);
  const std::string remarks = remarks_of(suggestion, style);
  text += section("Suggested Request, from " + basis,
                  comparison(suggestion, style) + (remarks.empty() ? "" : "\n") + remarks, style);
  if (suggestion.directives.lines.empty()) {
    const auto differs = [&](Figure Resources::* amount) {
      return suggestion.change_of(amount).value_or(1) != 1;
    };
    const bool is_applied = std::ranges::any_of(std::array{&Resources::cores, &Resources::memory_bytes,
                                                           &Resources::gpus, &Resources::walltime_seconds},
                                                differs);
    if (is_applied) return text + "The script already asks for this, so there is nothing to change.\n";
    return text + (advice.findings.empty() ? "There is nothing to change.\n"
                                           : "jobperf leaves the request as it is.\n");
  }
  if (advice.script_path.empty()) {
    text += command_line(suggestion.directives);
    // Not indented, or the scheduler would ignore them.
    for (const auto& line : suggestion.directives.lines) text += printable(line) + "\n";
    return text;
  }
  const std::string ending =
      advice.is_written ? printable(advice.script_path) + " has been changed." : "Add --write to apply this.";
  return text + unified_diff(advice.diff, advice.script_path, style) + "\n" + ending + "\n";
}

}  // namespace jobperf::view
