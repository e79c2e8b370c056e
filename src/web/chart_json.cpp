#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>

#include "model/error.hpp"
#include "view/json.hpp"
#include "web/job_view.hpp"

namespace jobperf::web {
namespace {

constexpr std::string_view gpu_prefix = "gpu_";

template <class Table>
std::string_view charted_metric(const Table& table, std::string_view name, const std::string& typed) {
  const auto info = std::ranges::find(table, name, &Table::value_type::name);
  if (info == table.end() || info->kind == MetricKind::high_water)
    throw UsageError("There is no chart of '" + typed + "'.");
  return info->name;
}

// Calls `visit` with each node of the job or of its parts.
template <class Visit>
void each_node(const Report& report, const Visit& visit) {
  std::ranges::for_each(report.nodes, visit);
  for (const auto& part : report.parts) std::ranges::for_each(part.nodes, visit);
}

const Report& charted_run(const Report& whole, const ChartQuery& query) {
  const auto part = std::ranges::find(whole.parts, query.part, [](const Report& one) { return one.job.id; });
  if (part == whole.parts.end() && !query.part.empty() && query.part != whole.job.id)
    throw UsageError("The job has no part '" + query.part + "'.");
  const Report& run = part == whole.parts.end() ? whole : *part;
  if (query.attempt.value_or(run.job.attempt) == run.job.attempt) return run;
  for (const auto& attempt : run.earlier_attempts) {
    if (attempt.job.attempt == query.attempt) return attempt;
  }
  throw UsageError("The job has no such attempt.");
}

ChartRequest request_of(const Report& report, const ChartQuery& query) {
  static const std::vector<std::string> pages_own{"cpu_seconds",      "memory_bytes",
                                                  "cache_bytes",      "read_bytes",
                                                  "written_bytes",    "gpu_utilization_percent",
                                                  "gpu_memory_bytes", "gpu_power_watts"};
  ChartRequest request{.node = query.node};
  for (const auto& name : query.metrics.empty() ? pages_own : query.metrics) {
    if (name.starts_with(gpu_prefix)) {
      request.gpu_metrics.push_back(
          charted_metric(gpu_metric_table, std::string_view(name).substr(gpu_prefix.size()), name));
    } else {
      request.node_metrics.push_back(charted_metric(metric_table, name, name));
    }
  }

  // The site's history may be all that there is to plot, or begin before the samples do.
  const RecordingFacts kept = report.recording.value_or(RecordingFacts{.first_time = report.time});
  const double first_time = std::min(report.used.measured_since.value_or(report.time), kept.first_time);
  double last_time = std::max(first_time, kept.last_time);
  size_t traces = 0;
  each_node(report, [&](const NodeReport& node) {
    last_time = std::max(last_time, node.sample_time.value_or(0));
    if (query.node.empty() || query.node == node.allocation.name) {
      traces += request.node_metrics.size() + (node.gpus.items.size() * request.gpu_metrics.size());
    }
  });
  request.start_time =
      query.start_time.value_or(std::min(first_time, query.end_time.value_or(first_time + 1) - 1));
  request.end_time = std::max(query.end_time.value_or(last_time), request.start_time + 0.001);
  request.points = std::clamp<size_t>(query.most_numbers / std::max<size_t>(traces * query.figures.size(), 1),
                                      1, query.points);
  return request;
}

// Four digits are more than a plot can show. A peak is rounded up, and a low down.
void append_rounded(double value, double (*round)(double), std::string& text) {
  if (value < 1e-4) {
    text += '0';
    return;
  }
  const int exponent = static_cast<int>(std::floor(std::log10(value))) - 3;
  const double unit = std::pow(10.0, std::abs(exponent));
  const double digits = round(static_cast<float>(exponent < 0 ? value * unit : value / unit));
  if (exponent <= 0) {
    fmt::format_to(std::back_inserter(text), "{}", digits / unit);
  } else {
    text.append(fmt::format_int(std::llround(digits)).c_str())
        .append("e")
        .append(fmt::format_int(exponent).c_str());
  }
}

struct FigureKind {
  double Spread::* field;
  double (*round)(double);
};

FigureKind figure_kind(const std::string& name) {
  if (name == "low") return {&Spread::low, [](double value) { return std::floor(value); }};
  if (name == "mean") return {&Spread::mean, [](double value) { return std::round(value); }};
  if (name == "high") return {&Spread::high, [](double value) { return std::ceil(value); }};
  throw UsageError("The figures are low, mean and high, not '" + name + "'.");
}

void append_trace(const std::string& job_id, const Trace& trace, const std::vector<std::string>& figures,
                  std::string& text) {
  text += fmt::format(R"({{"job_id":{},"node":{},"gpu":{},"metric":"{}{}")", view::json_text(job_id),
                      view::json_text(trace.node), trace.gpu.empty() ? "null" : view::json_text(trace.gpu),
                      trace.gpu.empty() ? "" : gpu_prefix, trace.metric);
  for (const auto& figure : figures) {
    const auto [field, round] = figure_kind(figure);
    text += ",\"" + figure + "\":[";
    for (const auto& point : trace.points) {
      point ? append_rounded((*point).*field, round, text) : void(text += "null");
      text += ',';
    }
    text.back() = ']';
  }
  text += '}';
}

// A later history of the same part fills the gaps of an earlier one.
std::vector<std::pair<std::string, Trace>> traces_of(const JobView& view, const ChartQuery& query,
                                                     const ChartRequest& request) {
  std::vector<std::pair<std::string, Trace>> traces;
  std::map<std::array<std::string, 4>, size_t> places;
  const bool is_of_one_part = !query.part.empty() && query.part != view.report.job.id;
  for (const auto& [job_id, attempt, is_last_attempt, history] : view.histories) {
    if ((is_of_one_part && job_id != query.part) ||
        (query.attempt ? attempt != query.attempt : !is_last_attempt))
      continue;
    for (auto& trace : history->chart(request)) {
      const auto [place, is_new] =
          places.try_emplace({job_id, trace.node, trace.gpu, trace.metric}, traces.size());
      if (is_new) {
        traces.emplace_back(job_id, std::move(trace));
        continue;
      }
      auto& points = traces[place->second].second.points;
      for (size_t index = 0; index < points.size(); ++index) {
        auto& point = points[index];
        const auto& other = trace.points[index];
        if (other)
          point = point ? Spread{std::min(point->low, other->low), point->mean,
                                 std::max(point->high, other->high)}
                        : other;
      }
    }
  }
  return traces;
}

}  // namespace

std::string chart_json(const JobView& view, const ChartQuery& query) {
  std::ranges::for_each(query.figures, figure_kind);
  const ChartRequest request = request_of(charted_run(view.report, query), query);
  std::string text = fmt::format(R"({{"start":{:.6f},"end":{:.6f},"points":{},"traces":[)",
                                 request.start_time, request.end_time, request.points);
  const char* separator = "";
  for (const auto& [job_id, trace] : traces_of(view, query, request))
    append_trace(job_id, trace, query.figures, text += std::exchange(separator, ","));
  return text + "]}\n";
}

}  // namespace jobperf::web
