#include "web/page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "os/identity.hpp"
#include "view/json.hpp"
#include "web/status.hpp"

// Embeds the script and the styles that esbuild has bundled from ui/.
asm(".pushsection .rodata\n"
    "jobperf_page_script: .incbin \"" PAGE_FOLDER
    "/main.js\"\n.byte 0\n"
    "jobperf_page_styles: .incbin \"" PAGE_FOLDER
    "/main.css\"\n.byte 0\n"
    ".popsection");
// NOLINTBEGIN(modernize-avoid-c-arrays): their lengths are the assembler's
extern "C" [[gnu::visibility("hidden")]] const char jobperf_page_script[];
extern "C" [[gnu::visibility("hidden")]] const char jobperf_page_styles[];
// NOLINTEND(modernize-avoid-c-arrays)

namespace jobperf::web {
namespace {

std::string page_with(std::string_view data, std::string_view may_ask) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; connect-src {1}; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<link rel="icon" href="data:,">
<title>jobperf</title>
<style nonce="{0}">{2}</style>
<body>
<noscript>This page needs JavaScript. <code>jobperf JOB</code> shows the same figures in a terminal.</noscript>
<script type="application/json" id="data">{3}</script>
<script nonce="{0}">{4}</script>
)",
                     os::random_hex(16), may_ask, &jobperf_page_styles[0], data, &jobperf_page_script[0]);
}

// With '<' escaped, a job's name cannot close the <script> element that holds the JSON.
std::string without_angle_brackets(std::string_view json) {
  std::string safe;
  safe.reserve(json.size());
  for (const char character : json) character == '<' ? safe += "\\u003c" : safe += character;
  return safe;
}

}  // namespace

std::string served_page(PageKind kind) {
  return page_with(kind == PageKind::list ? R"("list")" : "", "'self'");
}

std::string all_of_the_page_json(const JobView& view, size_t most_numbers) {
  const auto chart_of = [&](const Report& run, ChartQuery query) {
    constexpr double most_points = 20000;
    const double seconds =
        run.used.measured_until - run.used.measured_since.value_or(run.used.measured_until);
    const double ticks = view.interval_seconds > 0 ? seconds / view.interval_seconds : 0;
    query.points = static_cast<size_t>(std::clamp(2 * ticks, 600.0, most_points));
    return chart_json(view, query);
  };
  const Report& report = view.report;
  std::vector<const Report*> earlier;
  for (const auto& part : report.parts.empty() ? std::span(&report, 1) : std::span(report.parts)) {
    for (const auto& attempt : part.earlier_attempts) {
      if (attempt.used.measured_since) earlier.push_back(&attempt);
    }
  }
  // The earlier attempts share a third.
  const size_t numbers_for_earlier = earlier.empty() ? 0 : most_numbers / 3;
  std::string attempts;
  for (const Report* attempt : earlier) {
    const Job& job = attempt->job;
    attempts += fmt::format(R"({}{{"job_id":{},"attempt":{},"chart":{}}})", attempts.empty() ? "" : ",",
                            view::json_text(job.id), job.attempt,
                            chart_of(*attempt, {.part = job.id,
                                                .attempt = job.attempt,
                                                .most_numbers = numbers_for_earlier / earlier.size()}));
  }
  return fmt::format(R"({{"status":{},"report":{},"processes":{},"chart":{},"attempts":[{}]}})",
                     status_json(status_of(view)), view::json_report(report, view::JsonLayout::one_line),
                     view::json_processes(report),
                     chart_of(report, {.most_numbers = most_numbers - numbers_for_earlier}), attempts);
}

std::string exported_page(const JobView& view) {
  constexpr size_t numbers_that_can_be_mailed = 600'000;
  return page_with(without_angle_brackets(all_of_the_page_json(view, numbers_that_can_be_mailed)), "'none'");
}

}  // namespace jobperf::web
