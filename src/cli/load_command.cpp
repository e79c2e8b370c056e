#include <unistd.h>

#include <csignal>

#include "cli/commands.hpp"
#include "cli/loaded_job.hpp"
#include "cli/output.hpp"
#include "cli/page_host.hpp"
#include "os/signals.hpp"
#include "view/export.hpp"
#include "web/page.hpp"

namespace jobperf::cli {

int load_command(const Arguments& arguments) {
  Output output(arguments, STDOUT_FILENO);
  LoadedJob job(arguments);
  if (!arguments.watch && !arguments.http) {
    output.show(job.report(output.overview_points()));
    return 0;
  }

  const os::SignalReader signals({SIGINT, SIGTERM});
  PageHost page(arguments, std::nullopt);
  const auto ends_within = [&](double seconds) -> bool {
    return os::wait_readable({signals.fd()}, seconds).front();
  };
  for (; job.goes_on() && !ends_within(0); job.refresh()) {
    const Report report = job.report(arguments.watch ? output.overview_points() : 0);
    page.publish(report, job.all_recordings());
    if (arguments.watch) output.show_progress(report);
    ends_within(arguments.rate_seconds);
  }
  page.publish(job.report(0), job.all_recordings(), true);
  output.show(job.report(output.overview_points()));
  page.serve_until(signals);
  return 0;
}

int export_command(const Arguments& arguments) {
  Output output(arguments, STDOUT_FILENO);
  const LoadedJob job(arguments);
  const auto write = [&](const std::string& text) { output.write(text); };
  if (arguments.format == "json") {
    view::export_json(job.report(0), job.recordings(), write);
  } else if (arguments.format == "html") {
    write(web::exported_page(view_of(job.report(0), job.all_recordings())));
  } else {
    view::export_csv(job.recordings(), write);
  }
  return 0;
}

}  // namespace jobperf::cli
