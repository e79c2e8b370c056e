#include <algorithm>
#include <cmath>

#include "fuzz/shown.hpp"
#include "fuzz/targets.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "sources/source.hpp"
#include "staff/mail_template.hpp"
#include "staff/options.hpp"

namespace jobperf::fuzz {
namespace {

void read_prometheus_answer(std::string_view input) {
  try {
    for (const auto& series : sources::parse_range_answer(input)) {
      for (const auto& [time, value] : series.points)
        require(std::isfinite(time) && std::isfinite(value) && value >= 0);
    }
  } catch (const Error&) {
    return;
  }
  constexpr double start_time = 1e6;
  constexpr double end_time = start_time + 90;
  const Job job{.id = "7",
                .raw_id = "7",
                .engine = "slurm",
                .user = "alice",
                .state = "COMPLETED",
                .start_time = start_time,
                .end_time = end_time,
                .elapsed_seconds = end_time - start_time,
                .observed_time = end_time,
                .requested = {1, 4, 16 * gib, 1, 3600},
                .nodes = {{"n1"}}};
  const auto ask = [&](const auto& /*form*/) { return std::string(input); };
  const auto ignore = [](const std::string& /*warning*/) {};
  const sources::Context context{.prometheus = std::make_shared<sources::PrometheusHistory>(ask, ignore)};
  show(build_report({.id = job.id, .jobs = {job}}, sources::gather_from(context), end_time));
}

void read_staff_options(std::string_view line) {
  const auto words = split(line, ' ');
  try {
    const staff::Options options("usage", {words.begin(), words.end()},
                                 {"--send", "--since=", "--user=", "--format=", "--top="});
    require(options.time("--since", 1'800'000'000).value_or(0) >= 0);
    require(options.count("--top", 10) <= 10'000 && options.names("--user").size() <= line.size());
    require(!options.choice("--format", {"text", "csv"}).empty());
  } catch (const UsageError& error) {
    require(!std::string_view(error.what()).empty());
  }
}

// A template, an address, a job's name and the options of jobperfd's command, with a line of = between them.
// Whatever they hold, the mail gets no header but its own.
void write_notice(std::string_view input) {
  constexpr std::ptrdiff_t own_headers = 6;
  const auto texts = sections(input, "\n=\n", 4);
  read_staff_options(texts[3]);
  require(!contains(staff::job_in_slurms_subject(texts[2]), " "));
  std::string message;
  try {
    const staff::MailTemplate form(texts[0], "the template", {"name"});
    message = staff::mail_message(form.fill(std::string(texts[1]), {{"name", std::string(texts[2])}}), "");
  } catch (const Error&) {
    return;
  }
  const auto head = std::string_view(message).substr(0, message.find("\n\n"));
  const auto begins_header = [](std::string_view line) { return !line.starts_with(' '); };
  require(std::ranges::count_if(split(head, '\n'), begins_header) == own_headers && !contains(head, "\r"));
}

}  // namespace

Targets staff_targets() {
  return {{"notice", write_notice}, {"prometheus-answer", read_prometheus_answer}};
}

}  // namespace jobperf::fuzz
