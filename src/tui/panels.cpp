#include "tui/panels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "model/text.hpp"
#include "model/units.hpp"
#include "tui/widgets.hpp"
#include "view/printable.hpp"
#include "view/style.hpp"

namespace jobperf::tui {
namespace {

struct Gauge {
  const char* title;
  float Reading::* field;
  Ink ink;
  Level tone;
  Figure top;
  std::string amount;
  std::string aside;
};

Line time_line(const Canvas& canvas, const Scene& scene) {
  const Job& job = scene.report.job;
  if (!job.has_started())
    return Line(job.has_ended() ? " It never ran." : " Waiting to start: " + canvas.safe(job.reason),
                Ink::quiet);
  Figure seconds = scene.report.used.walltime_seconds;
  const bool is_array = scene.report.kind == JobKind::array;
  if (scene.is_replay && !scene.frames.empty())
    seconds = std::max(0.0, scene.frames.back().time - *job.start_time);
  if (!scene.is_replay && job.is_running() && seconds && !is_array)
    seconds.add(scene.clock_time - scene.report.time);
  const Figure limit = is_array ? Figure() : job.requested.walltime_seconds;

  Line end(seconds ? format_duration(*seconds) : "-", Ink::strong);
  const Figure share = ratio(seconds, limit);
  const Ink ink = ink_of(scene.report.tones.walltime);
  if (limit) end.add(" of " + format_duration(*limit), Ink::quiet);
  if (is_array && !scene.is_replay) end.add(" over all tasks", Ink::quiet);
  if (share && !job.has_ended() && !scene.is_replay)
    end.add("  " + format_duration(std::max(0.0, *limit - *seconds)) + " left", ink);
  Line line = Line(" Time ", Ink::quiet);
  if (!share) return line.add(end);
  return line.add(meter(canvas, share, spare(canvas.columns, end.width() + 8), ink)).add(" ").add(end);
}

std::vector<Gauge> gauges_of(const Scene& scene, size_t host) {
  Figure cores;
  Figure memory;
  Figure gpu_memory;
  double gpus = 0;
  for (size_t index = 0; index < scene.hosts.size(); ++index) {
    const bool is_over =
        !scene.is_replay && scene.hosts[index].run->job.has_ended() && !scene.report.job.has_ended();
    if (host == Scene::whole_job ? is_over : index != host) continue;
    const NodeReport& node = *scene.hosts[index].node;
    cores.add(node.allocation.cores);
    memory.add(node.allocation.memory_bytes);
    gpus += static_cast<double>(node.gpus.items.size());
    for (const auto& gpu : node.gpus.items) gpu_memory.add(gpu.latest.values[GpuMetric::memory_total]);
  }
  const bool is_whole = host == Scene::whole_job;
  if (is_whole && !cores) cores = scene.report.job.requested.cores;
  if (is_whole && !memory) memory = scene.report.job.requested.memory_bytes;
  const Usage& used = scene.report.used;
  const NodeReport* node = is_whole ? nullptr : scene.hosts[host].node;
  const Reading now = scene.now(host);

  const Tones& tones = scene.report.tones;
  std::vector<Gauge> gauges{
      {"CPU", &Reading::cores, Ink::cpu, tones.cpu, cores,
       decimal(figure_of(now.cores), 2) + (cores ? " of " + counted(*cores, "core") : " cores"),
       "mean " + decimal(is_whole ? used.cores_mean : node->cores_mean, 2)},
      {"Memory", &Reading::memory_bytes, Ink::memory, tones.memory, memory,
       short_bytes(figure_of(now.memory_bytes)) + (memory ? " of " + short_bytes(memory) : ""),
       "peak " + short_bytes(is_whole ? used.memory_peak().estimate : node->values[Metric::memory_peak])}};
  if (gpus > 0) {
    gauges.push_back(
        {"GPU", &Reading::gpu_percent, Ink::gpu, tones.gpu, 100,
         decimal(ratio(figure_of(now.gpu_percent), 100, gpus), 2) + " of " + counted(gpus, "GPU"),
         short_bytes(figure_of(now.gpu_memory_bytes)) + " of " + short_bytes(gpu_memory)});
  }
  return gauges;
}

}  // namespace

Ink ink_of(Level level) {
  constexpr std::array inks{Ink::plain, Ink::good, Ink::caution, Ink::bad, Ink::bad};
  return inks.at(static_cast<size_t>(level));
}

Lines heading(const Canvas& canvas, const Scene& scene) {
  const Job& job = scene.report.job;
  Line state;
  if (scene.is_replay && !scene.frames.empty())
    state.add("recorded " + format_local_time(scene.frames.back().time) + "  ", Ink::quiet);
  if (!scene.is_replay && job.has_ended()) state.add("The job has ended: ", Ink::strong);
  state.add(canvas.safe(job.state) + " ", ink_of(scene.report.tones.state));
  Line title = Line(" jobperf ", Ink::key)
                   .add(" " + canvas.safe(job.id) + " ", Ink::strong)
                   .add(canvas.safe(job.name));
  title.add("  " + canvas.safe(scene.report.verdict.message), ink_of(scene.report.verdict.level));
  title.add("  " + canvas.safe(job.user) + " " + canvas.safe(job.partition), Ink::quiet);
  return {title.finish(state, canvas.columns), time_line(canvas, scene)};
}

Lines usage_panels(const Canvas& canvas, const Scene& scene, size_t host, size_t height) {
  constexpr size_t other_rows = 4;
  const auto gauges = gauges_of(scene, host);
  Lines lines;
  for (size_t index = 0; index < gauges.size(); ++index) {
    const Gauge& gauge = gauges[index];
    const size_t width =
        (canvas.columns * (index + 1) / gauges.size()) - (canvas.columns * index / gauges.size());
    const size_t inner = spare(width, 4);
    const Figure share = ratio(figure_of(scene.now(host).*gauge.field), gauge.top);
    Lines body{
        Line(gauge.amount, Ink::strong),
        meter(canvas, share, spare(inner, 6), gauge.tone == Level::unknown ? gauge.ink : ink_of(gauge.tone))
            .right(share ? decimal(*share * 100, 0) + " %" : "", 6)};
    for (auto& row : graph(canvas, scene.shares(host, gauge.field, gauge.top, 2 * inner), inner,
                           spare(height, other_rows), gauge.ink))
      body.push_back(std::move(row));
    append_beside(boxed(canvas, Line(gauge.title, gauge.ink), Line(gauge.aside, Ink::quiet), std::move(body),
                        width, height),
                  lines);
  }
  return lines;
}

Lines findings_panel(const Canvas& canvas, const Scene& scene, size_t most_rows) {
  Lines body;
  const auto add = [&](const char* mark, Ink ink, const std::string& text) {
    const std::string wrapped = view::wrap(canvas.safe(text), 0, spare(canvas.columns, 6));
    for (const auto row : split(wrapped, '\n'))
      body.push_back(Line(std::exchange(mark, "  "), ink).add(std::string(row)));
  };
  if (!scene.problem.empty()) add("! ", Ink::bad, scene.problem);
  for (const auto& finding : scene.report.findings) {
    add(finding.level == Level::warning ? "! " : "- ", ink_of(finding.level), finding.message);
  }
  if (const auto& suggestion = scene.report.suggestion; suggestion && suggestion->is_worth_showing) {
    const auto& lines = suggestion->directives.lines;
    if (!lines.empty()) add("> ", Ink::plain, "Suggested request: " + join(lines, "  "));
    add("> ", Ink::quiet, suggestion->memory_reason);
  }
  if (scene.report.used.incomplete || !scene.report.used.measured_since) {
    for (const auto& note : scene.report.notes) add("- ", Ink::quiet, note);
  }
  if (body.empty()) return {};
  const size_t height = std::min(body.size() + 2, most_rows);
  const Line more(body.size() + 2 > height ? "more in the report" : "", Ink::quiet);
  return boxed(canvas, Line("Findings", Ink::caution), more, std::move(body), canvas.columns, height);
}

}  // namespace jobperf::tui
