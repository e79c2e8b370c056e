#include "web/page.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "os/identity.hpp"
#include "view/json.hpp"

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

std::string served_page() {
  return page_with("", "'self'");
}

std::string exported_page(const JobView& view) {
  constexpr double most_points = 20000;
  constexpr size_t numbers_that_can_be_mailed = 600'000;
  const auto& facts = view.report.recording;
  const double ticks = facts && facts->interval_seconds > 0
                           ? (facts->last_time - facts->first_time) / facts->interval_seconds
                           : 0;
  const ChartQuery all{.points = static_cast<size_t>(std::clamp(2 * ticks, 600.0, most_points)),
                       .most_numbers = numbers_that_can_be_mailed};
  return page_with(without_angle_brackets(fmt::format(
                       R"({{"status":{},"report":{},"processes":{},"chart":{}}})", status_json(view, 1),
                       view::json_report(view.report, view::JsonLayout::one_line),
                       view::json_processes(view.report), chart_json(view, all))),
                   "'none'");
}

std::string status_json(const JobView& view, unsigned long version) {
  return fmt::format(R"({{"version":{},"final":{},"interval_seconds":{}}})"
                     "\n",
                     version, view.is_final, view.interval_seconds);
}

}  // namespace jobperf::web
