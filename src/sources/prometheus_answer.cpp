#include "sources/prometheus_answer.hpp"

#include <fmt/core.h>

#include <cctype>
#include <cmath>
#include <nlohmann/json.hpp>

#include "model/error.hpp"
#include "model/job_id.hpp"
#include "model/text.hpp"

namespace jobperf::sources {
namespace {

RangeSeries series_in(const nlohmann::json& entry) {
  constexpr double largest_figure = 1e21;
  RangeSeries series;
  for (const auto& [name, value] : entry.at("metric").items())
    series.labels.emplace(name, value.get<std::string>());
  for (const auto& point : entry.at("values")) {
    const auto value = parse_number(point.at(1).get_ref<const std::string&>());
    if (value && *value <= largest_figure) series.points.emplace_back(point.at(0).get<double>(), *value);
  }
  return series;
}

}  // namespace

std::string_view RangeSeries::label(std::string_view name) const {
  const auto found = labels.find(name);
  return found == labels.end() ? "" : std::string_view(found->second);
}

std::vector<RangeSeries> parse_range_answer(std::string_view text) {
  constexpr size_t longest_complaint = 200;
  try {
    const auto answer = nlohmann::json::parse(text);
    if (answer.at("status") != "success")
      throw Error("it says " + answer.at("error").get<std::string>().substr(0, longest_complaint));
    std::vector<RangeSeries> all;
    for (const auto& entry : answer.at("data").at("result")) all.push_back(series_in(entry));
    return all;
  } catch (const nlohmann::json::exception&) {
    throw Error("its answer is not that of a Prometheus");
  }
}

std::vector<RangeSeries> ask_range(const AskPrometheus& ask, const std::string& query, double start_time,
                                   double end_time, double step_seconds) {
  const auto next_multiple = [&](double time) {
    return fmt::format("{:.0f}", std::ceil(time / step_seconds) * step_seconds);
  };
  return parse_range_answer(ask({{"query", query},
                                 {"start", next_multiple(start_time)},
                                 {"end", next_multiple(end_time)},
                                 {"step", fmt::format("{:.0f}", step_seconds)}}));
}

std::string job_matcher(std::string_view engine, const std::string& raw_id) {
  std::string id;
  for (const char letter : short_id(raw_id)) {
    const auto byte = static_cast<unsigned char>(letter);
    id += std::isalnum(byte) != 0 ? std::string(1, letter) : fmt::format("\\x{:02x}", byte);
  }
  // On a node, a PBS job's id ends in the name of its server.
  return engine == "pbs" ? fmt::format("job_id=~`{}([.].*)?`", id) : fmt::format("job_id=\"{}\"", id);
}

}  // namespace jobperf::sources
