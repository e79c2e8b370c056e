#include "view/exposition.hpp"

#include <fmt/core.h>

#include <iterator>

#include "view/printable.hpp"

namespace jobperf::view {

std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char character : printable(value)) {
    if (character == '"' || character == '\\') text += '\\';
    text += character;
  }
  return text + '"';
}

std::string Exposition::begin_family(std::string_view name, MetricKind kind, std::string_view help) {
  const bool counts = kind == MetricKind::counter;
  std::string whole_name = fmt::format("{}{}{}", prefix_, name, counts ? "_total" : "");
  text_ += fmt::format("# HELP {0} {1}.\n# TYPE {0} {2}\n", whole_name, help, counts ? "counter" : "gauge");
  return whole_name;
}

void Exposition::add_series(const std::string& name, const std::string& labels, double value) {
  text_.append(name).append("{").append(labels);
  fmt::format_to(std::back_inserter(text_), "}} {}\n", value);
}

}  // namespace jobperf::view
