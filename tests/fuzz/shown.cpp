#include "fuzz/shown.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/findings.hpp"
#include "analysis/runs.hpp"
#include "analysis/suggestion.hpp"
#include "fuzz/targets.hpp"
#include "scheduler/dialect.hpp"
#include "view/json.hpp"
#include "view/prometheus.hpp"
#include "view/seff.hpp"
#include "view/text_report.hpp"

namespace jobperf::fuzz {

void show(Report report) {
  add_findings(report, {});
  if (const auto runs = runs_of(report); !runs.empty() && has_directives(report.job)) {
    Suggestion& suggestion = report.suggestion.emplace(suggest(runs, {}));
    suggestion.directives = edit_script(latest_run(runs).job, suggestion.need).directives;
  }
  const auto is_control = [](unsigned char byte) { return byte < ' ' && byte != '\n'; };
  for (const auto& text :
       {view::text_report(report, {.steps = true, .processes = true}, {}), view::seff_report(report),
        view::json_report(report, view::JsonLayout::one_line), view::prometheus_text(report)}) {
    require(std::ranges::none_of(text, is_control));
  }
  for (const Figure& figure : {report.used.cpu_seconds, report.used.memory_peak_bytes})
    require(std::isfinite(figure.value_or(0)));
}

}  // namespace jobperf::fuzz
