#include "fuzz/shown.hpp"

#include <algorithm>
#include <cmath>

#include "fuzz/targets.hpp"
#include "session/judge.hpp"
#include "view/json.hpp"
#include "view/prometheus.hpp"
#include "view/seff.hpp"
#include "view/text_report.hpp"
#include "view/why_text.hpp"

namespace jobperf::fuzz {

void show(Report report) {
  judge(report, {}, nullptr);
  const auto is_control = [](unsigned char byte) { return byte < ' ' && byte != '\n'; };
  for (const auto& text : {view::text_report(report, {.steps = true, .processes = true}, {}),
                           view::seff_report(report), view::json_report(report, view::JsonLayout::one_line),
                           view::prometheus_text(report), view::why_sections(report, true, {})}) {
    require(std::ranges::none_of(text, is_control));
  }
  for (const Figure& figure : {report.used.cpu().estimate, report.used.memory_peak().estimate})
    require(std::isfinite(figure.value_or(0)));
}

}  // namespace jobperf::fuzz
