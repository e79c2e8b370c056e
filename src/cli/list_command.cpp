#include <unistd.h>

#include <algorithm>

#include "analysis/listing.hpp"
#include "cli/commands.hpp"
#include "cli/configuration.hpp"
#include "cli/listed_jobs.hpp"
#include "cli/output.hpp"
#include "view/job_list.hpp"
#include "view/json.hpp"
#include "view/workload_list.hpp"

namespace jobperf::cli {
namespace {

std::string text_of_rows(const std::vector<Listed>& rows, const Arguments& arguments,
                         const view::Style& style) {
  const std::string& key = arguments.list.group_by;
  if (key == "workload") {
    if (arguments.json) return view::json_workloads(rows);
    return arguments.list.csv ? view::csv_workloads(rows) : view::text_workloads(rows, style);
  }
  if (arguments.json) return key.empty() ? view::json_listed_reports(rows) : view::json_groups(rows, key);
  return arguments.list.csv ? view::csv_list(rows, key) : view::text_list(rows, key, style);
}

std::string order_of_rows(const ListOptions& options) {
  if (!options.sort.empty() || options.group_by.empty()) return options.sort;
  return options.group_by == "workload" ? "memory-waste" : "waste";
}

}  // namespace

int list_command(const Arguments& arguments) {
  if (arguments.http) return list_page_command(arguments);
  const ListOptions& options = arguments.list;
  Output output(arguments, STDOUT_FILENO);
  const bool shows_tones = arguments.json || (output.style().colour && !options.csv);
  SessionOptions settings = session_options(arguments);
  // Whether accounting saw a run depends on how often it looks.
  settings.shows_bounds = settings.shows_bounds || options.group_by == "workload";
  std::vector<Listed> rows;
  Groups groups(options.group_by);
  // Of a job it keeps a row, and the report only as JSON that is to be printed.
  const auto problems = visit_listed_jobs(arguments, settings, [&](Report& report, JobSession& session) {
    if (!options.group_by.empty()) return groups.add(report);
    if (shows_tones) session.judge(report);
    Listed& row = rows.emplace_back(listed_of(report));
    if (arguments.json) row.json = view::json_report(report, view::JsonLayout::one_line);
  });
  if (!options.group_by.empty()) rows = groups.take_rows();
  std::ranges::for_each(problems, complain);
  if (rows.empty() && !problems.empty()) return 1;
  sort_listed(rows, order_of_rows(options));
  output.write(text_of_rows(rows, arguments, output.style()));
  return problems.empty() ? 0 : 1;
}

}  // namespace jobperf::cli
