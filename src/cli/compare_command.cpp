#include <fmt/core.h>
#include <unistd.h>

#include <set>

#include "cli/commands.hpp"
#include "cli/configuration.hpp"
#include "cli/output.hpp"
#include "model/error.hpp"
#include "view/comparison.hpp"
#include "view/json.hpp"

namespace jobperf::cli {

int compare_command(const Arguments& arguments) {
  Output output(arguments, STDOUT_FILENO);
  const auto scheduler = detect_scheduler(arguments.scheduler);
  std::vector<Report> reports;
  std::set<std::string> keys;
  for (const auto& id : arguments.more_jobs) {
    JobSession session(session_options(arguments), scheduler.get());
    session.read_recordings(id);
    session.look(id, {.interval_seconds = arguments.rate_seconds});
    const Report& report = reports.emplace_back(session.report());
    if (report.kind == JobKind::array)
      throw Error(fmt::format("Job {} is an array; name one of its tasks, such as {}.", report.job.id,
                              report.parts.front().job.id));
    if (!keys.insert(report.job.key()).second)
      throw Error(fmt::format("Job {} is named twice; name different runs.", report.job.id));
  }
  const Comparison comparison = compare(reports);
  if (arguments.json) {
    output.write(view::json_comparison(comparison));
  } else {
    output.write(arguments.list.csv ? view::csv_comparison(comparison)
                                    : view::text_comparison(comparison, output.style()));
  }
  return 0;
}

}  // namespace jobperf::cli
