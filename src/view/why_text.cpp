#include "view/why_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "model/text.hpp"
#include "model/units.hpp"
#include "view/printable.hpp"
#include "view/table.hpp"
#include "view/text_report.hpp"

namespace jobperf::view {
namespace {

std::string time_table(const Why& why, const Style& style) {
  Table table({{.align = Align::left}, {""}, {.align = Align::left}});
  for (const auto& info : doing_table) {
    const double percent = why.time.share(info.metric) * 100;
    const bool is_unseen =
        !why.has_stacks && (info.metric == Doing::mpi || info.metric == Doing::thread_wait);
    const Tone tone = is_unseen || percent < 0.5 ? Tone::quiet : Tone::plain;
    table.add({{std::string(info.label), tone},
               {is_unseen ? "not seen" : fmt::format("{:.0f} %", percent), tone},
               is_unseen
                   ? Cell()
                   : bar_cell(percent, info.metric == Doing::compute ? Tone::good : Tone::caution, style)});
  }
  return table.render(style);
}

std::string group_lines(const Why& why, bool all_rows, const Style& style) {
  constexpr size_t most_groups = 4;
  const size_t shown = all_rows ? why.groups.size() : std::min(why.groups.size(), most_groups);
  std::string text = shown > 0 ? "\n" : "";
  for (size_t group = 0; group < shown; ++group)
    text += "  " + wrap(printable(why.groups[group].text), 4, style.width) + "\n";
  if (shown < why.groups.size())
    text += hint(fmt::format("--all lists the {} other kinds.", why.groups.size() - shown), style);
  return text;
}

std::string cause_lines(const Why& why, const Style& style) {
  std::string text;
  for (size_t number = 1; const Cause& cause : why.causes) {
    text += fmt::format("  {}. {}\n     {}\n     {}\n", number++, style.paint(cause.title, Tone::caution),
                        wrap(printable(cause.evidence), 5, style.width), wrap(cause.remedy, 5, style.width));
  }
  if (why.causes.empty()) {
    const bool sleeps = why.time.share(Doing::idle) > 0.95;
    text = sleeps ? "  The job does next to nothing, and jobperf cannot tell whether it is meant to wait.\n"
                  : "  " + style.paint("Nothing that jobperf can see.", Tone::good) + "\n";
  }
  for (const auto& note : why.notes) {
    const std::string lines = wrap(printable(note), 2, style.width);
    for (const auto line : split(lines, '\n')) text += hint(trim(line), style);
  }
  return text;
}

std::string sections_of(const Why& why, const std::string& part, bool all_rows, const Style& style) {
  const std::string title = fmt::format("Where the Time Goes{}, in {:.{}f} s up to {}", part, why.seconds,
                                        why.seconds < 2 ? 1 : 0, format_local_time(why.end_time));
  return section(title, time_table(why, style) + group_lines(why, all_rows, style), style) +
         section("What Holds It Back", cause_lines(why, style), style);
}

}  // namespace

// Of an array's tasks, those with a cause come first.
std::string why_sections(const Report& report, bool all_rows, const Style& style) {
  if (report.why) return sections_of(*report.why, "", all_rows, style);
  std::vector<const Report*> tasks;
  for (const auto& part : report.parts) {
    if (part.why) tasks.push_back(&part);
  }
  std::ranges::stable_partition(tasks, [](const Report* task) { return !task->why->causes.empty(); });
  std::string text;
  for (const Report* task : tasks) {
    if (!text.empty() && !all_rows)
      return text + hint(fmt::format("--all shows all {} tasks that were looked at.", tasks.size()), style) +
             "\n";
    text += sections_of(*task->why, " in Task " + printable(task->job.id), all_rows, style);
  }
  return text;
}

std::string why_report(const Report& report, bool all_rows, const Style& style) {
  const std::string sections = why_sections(report, all_rows, style);
  std::string text = headline(report, style) + "\n\n" +
                     (sections.empty() ? "It ended too soon to be looked at.\n\n" : sections);
  text.pop_back();
  return text;
}

}  // namespace jobperf::view
