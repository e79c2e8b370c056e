#include <unistd.h>

#include <csignal>

#include "cli/commands.hpp"
#include "cli/configuration.hpp"
#include "cli/output.hpp"
#include "cli/page_host.hpp"
#include "os/signals.hpp"
#include "view/export.hpp"
#include "web/page.hpp"

namespace jobperf::cli {

int load_command(const Arguments& arguments) {
  Output output(arguments, STDOUT_FILENO);
  const auto scheduler = detect_scheduler(arguments.scheduler);
  // Before any thread starts, so that none of them takes the signals.
  std::optional<os::SignalReader> signals;
  if (arguments.watch || arguments.http) signals.emplace(std::vector{SIGINT, SIGTERM});
  JobSession job(session_options(arguments), scheduler.get());
  job.load(arguments.job);
  if (!signals) {
    output.show(job.report(output.overview_points()));
    return 0;
  }

  PageHost page(arguments, std::nullopt);
  const auto ends_within = [&](double seconds) -> bool {
    return os::wait_readable({signals->fd()}, seconds).front();
  };
  for (; job.goes_on() && !ends_within(0); job.reload()) {
    const auto report = page.publish(job.report(arguments.watch ? output.overview_points() : 0));
    if (arguments.watch) output.show_progress(*report);
    ends_within(arguments.rate_seconds);
  }
  page.publish(job.report(), true);
  output.show(job.report(output.overview_points()));
  page.serve_until(*signals);
  return 0;
}

int export_command(const Arguments& arguments) {
  Output output(arguments, STDOUT_FILENO);
  const auto scheduler = detect_scheduler(arguments.scheduler);
  JobSession job(session_options(arguments), scheduler.get());
  job.load(arguments.job);
  const auto write = [&](const std::string& text) { output.write(text); };
  if (arguments.format == "json") {
    view::export_json(job.report(), job.recordings(), write);
  } else if (arguments.format == "html") {
    write(web::exported_page(view_of(job.report())));
  } else {
    view::export_csv(job.recordings(), write);
  }
  return 0;
}

}  // namespace jobperf::cli
