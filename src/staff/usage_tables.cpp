// The usage report for a reader: the same tables as text and as a page.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "model/units.hpp"
#include "staff/site_usage.hpp"
#include "view/job_list.hpp"
#include "view/printable.hpp"
#include "view/table.hpp"

namespace jobperf::staff {
namespace {

using view::Align;
using view::Cell;
using view::hours_cell;
using view::printable;

struct Sheet {
  std::string heading;
  std::vector<view::Column> columns;
  std::vector<std::vector<Cell>> rows;
};

Cell share_cell(const Figure& percent) {
  return percent ? Cell{fmt::format("{:.0f} %", *percent)} : Cell{"-", view::Tone::quiet};
}

std::vector<Cell> hours_cells(const Hours& hours) {
  const auto if_measured = [&](double value) {
    return hours_cell(hours.measured > 0 ? Figure(value) : Figure());
  };
  return {hours_cell(hours.held > 0 ? Figure(hours.held) : Figure()), if_measured(hours.used),
          if_measured(hours.wasted), share_cell(hours.measured_percent())};
}

Sheet total_sheet(const SiteUsage& usage) {
  Sheet sheet{fmt::format("All {:.0f} Jobs", usage.total.jobs),
              {{"", Align::left}, {"Held"}, {"Used"}, {"Wasted"}, {"Measured"}, {"Efficiency"}}};
  for (const auto& resource : resource_table) {
    const Hours& hours = usage.total.*resource.hours;
    if (hours.held == 0) continue;
    auto& row = sheet.rows.emplace_back(hours_cells(hours));
    row.insert(row.begin(), {resource.unit});
    row.push_back(share_cell(hours.used_percent()));
  }
  return sheet;
}

Sheet group_sheet(const SiteUsage& usage, size_t grouping, size_t most_rows) {
  const std::string title = groupings.at(grouping).title;
  Sheet sheet{"By " + title, {{title, Align::left}, {"Jobs"}}};
  auto groups = usage.sorted(grouping);
  if (groups.size() > most_rows) {
    NamedUse others{fmt::format("({} others)", groups.size() - most_rows + 1), {}};
    for (; groups.size() >= most_rows; groups.pop_back()) others.second.add(groups.back().second);
    groups.push_back(others);
  }
  for (const auto& [name, use] : groups)
    sheet.rows.push_back({{name.empty() ? "(none)" : printable(name)}, view::count_cell(use.jobs)});
  for (const auto& resource : resource_table) {
    if ((usage.total.*resource.hours).held == 0) continue;
    for (const char* column : {"Held", "Used", "Wasted", "Measured"})
      sheet.columns.push_back({.title = column, .group = resource.unit});
    for (size_t row = 0; row < groups.size(); ++row)
      std::ranges::move(hours_cells(groups[row].second.*resource.hours), std::back_inserter(sheet.rows[row]));
  }
  return sheet;
}

Sheet worst_sheet(const std::vector<JobUse>& jobs, const ResourceInfo& resource, bool with_users) {
  constexpr size_t longest_name = 60;
  Sheet sheet{std::string("Worst Jobs, by Wasted ") + resource.unit,
              {{"Job ID", Align::left},
               {.title = "User", .align = Align::left, .optional = true},
               {.title = "Held", .group = resource.unit},
               {.title = "Wasted", .group = resource.unit},
               {"Efficiency"},
               {.title = "Name", .align = Align::left, .optional = true}}};
  for (const auto& job : jobs) {
    const Hours& hours = job.use.*resource.hours;
    sheet.rows.push_back({{printable(job.label())},
                          {with_users ? printable(job.user) : ""},
                          hours_cell(hours.held),
                          hours_cell(hours.wasted),
                          share_cell(hours.used_percent()),
                          {view::cut_to_width(printable(job.name), longest_name)}});
  }
  return sheet;
}

std::vector<Sheet> sheets_of(const SiteUsage& usage, size_t most_rows) {
  if (usage.total.jobs == 0) return {};
  std::vector<Sheet> sheets{total_sheet(usage)};
  for (size_t index = 0; index < groupings.size(); ++index)
    sheets.push_back(group_sheet(usage, index, most_rows));
  for (size_t index = 0; index < resource_table.size(); ++index) {
    if (!usage.worst_jobs.at(index).empty())
      sheets.push_back(worst_sheet(usage.worst_jobs.at(index), resource_table.at(index), true));
  }
  return sheets;
}

std::string title_of(const SiteUsage& usage) {
  return "Usage from " + format_local_time(usage.period.start) + " to " + format_local_time(usage.period.end);
}

std::vector<std::string> remarks_on(const SiteUsage& usage) {
  if (usage.total.jobs > 0) return usage.notes();
  return {
      "The database has no such job; --since 30d looks further back, and 'jobperfd check' tries the set-up."};
}

std::string sheet_text(const Sheet& sheet, const view::Style& style) {
  view::Table table(sheet.columns);
  for (const auto& row : sheet.rows) table.add(row);
  return table.render(style);
}

std::string html_text(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    const bool is_markup = letter == '<' || letter == '>' || letter == '&' || letter == '"';
    escaped += is_markup ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return escaped;
}

std::string group_titles_html(const std::vector<view::Column>& columns) {
  if (std::ranges::all_of(columns, &std::string::empty, &view::Column::group)) return "";
  std::string html;
  for (auto first = columns.begin(); first != columns.end();) {
    const auto end =
        std::find_if(first, columns.end(), [&](const auto& other) { return other.group != first->group; });
    html += fmt::format(R"(<{0} colspan="{1}" class="group">{2}</{0}>)", first->group.empty() ? "td" : "th",
                        end - first, first->group);
    first = end;
  }
  return "<tr>" + html + "</tr>\n";
}

std::string sheet_html(const Sheet& sheet) {
  const auto row_html = [&](const char* tag, const auto& text_at) {
    std::string html;
    for (size_t index = 0; index < sheet.columns.size(); ++index) {
      const std::string text = html_text(text_at(index));
      html += fmt::format("<{0}{1}>{2}</{0}>", text.empty() ? "td" : tag,
                          sheet.columns[index].align == Align::left ? R"( class="text")" : "", text);
    }
    return "<tr>" + html + "</tr>\n";
  };
  std::string html =
      fmt::format(R"(<h2>{0}</h2><section tabindex="0" aria-label="{0}"><table><thead>)", sheet.heading) +
      group_titles_html(sheet.columns) +
      row_html("th", [&](size_t index) { return sheet.columns[index].title; }) + "</thead><tbody>\n";
  for (const auto& row : sheet.rows) html += row_html("td", [&](size_t index) { return row[index].text; });
  return html + "</tbody></table></section>\n";
}

constexpr const char* usage_style_sheet = R"(
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif; }
main { max-width: 84rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.4rem; }
h2 { font-size: 1.05rem; margin: 2rem 0 0.4rem; }
section { overflow-x: auto; }
table { border-collapse: separate; border-spacing: 0; font-variant-numeric: tabular-nums; }
th, td { padding: 0.25rem 0.7rem; text-align: right; white-space: nowrap; }
th { font-weight: 600; }
thead tr:last-child > * { border-bottom: 1px solid #888; }
tbody tr:nth-child(even) { background: #8882; }
.text { text-align: left; }
th.group { text-align: center; border-bottom: 1px solid #8886; border-inline: 0.5rem solid transparent; }
)";

}  // namespace

std::string worst_jobs_text(const std::vector<JobUse>& jobs, const ResourceInfo& resource, bool with_users,
                            const view::Style& style) {
  return sheet_text(worst_sheet(jobs, resource, with_users), style);
}

std::string usage_text(const SiteUsage& usage, const view::Style& style) {
  std::string text = style.paint(title_of(usage), view::Tone::heading) + "\n\n";
  for (const auto& sheet : sheets_of(usage, view::most_rows))
    text += view::section(sheet.heading, sheet_text(sheet, style), style);
  for (const auto& remark : remarks_on(usage)) text += view::hint(remark, style);
  return text;
}

std::string usage_html(const SiteUsage& usage) {
  std::string html = fmt::format(
      R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title><style>{1}</style></head><body><main><h1>{0}</h1>
)",
      title_of(usage), usage_style_sheet);
  for (const auto& remark : remarks_on(usage)) html += "<p>" + html_text(remark) + "</p>\n";
  for (const auto& sheet : sheets_of(usage, std::numeric_limits<size_t>::max())) html += sheet_html(sheet);
  return html + "</main></body></html>\n";
}

}  // namespace jobperf::staff
