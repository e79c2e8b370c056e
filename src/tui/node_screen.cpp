#include "tui/node_screen.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/text.hpp"
#include "model/units.hpp"
#include "tui/panels.hpp"
#include "view/printable.hpp"

namespace jobperf::tui {
namespace {

// Each core gets a meter if all of them fit, and otherwise one character.
Lines core_rows(const Canvas& canvas, const NodeReport& node, size_t width, size_t most_rows) {
  constexpr size_t meter_columns = 19;
  const size_t across = std::max<size_t>(width / meter_columns, 1);
  const bool has_meters = node.cpus.size() <= across * most_rows;
  Lines rows;
  for (size_t index = 0; index < node.cpus.size(); ++index) {
    const Figure share = ratio(node.cpus[index].percent, 100);
    if (index % (has_meters ? across : std::max<size_t>(width, 1)) == 0) rows.emplace_back();
    if (has_meters) {
      rows.back()
          .right(std::to_string(node.cpus[index].number) + " ", 4, Ink::quiet)
          .add(meter(canvas, share, 9, Ink::cpu))
          .right(decimal(node.cpus[index].percent, 0) + "% ", 6);
    } else {
      const std::array value{static_cast<float>(share.value_or(no_reading))};
      rows.back().add(bars(canvas, value, 1, Ink::cpu));
    }
  }
  return rows;
}

Line gpu_row(const Canvas& canvas, const GpuReport& gpu, size_t width, bool is_replay) {
  constexpr size_t model_columns = 22;
  const auto& values = gpu.latest.values;
  Line row;
  row.left(canvas.safe(gpu.latest.model), model_columns).add(" ");
  if (!gpu.latest.problem.empty()) return row.add(canvas.safe(gpu.latest.problem), Ink::bad);
  const Figure& busy =
      is_replay ? gpu.totals.utilization_mean_percent.estimate : values[GpuMetric::utilization];
  const Figure& memory = is_replay ? gpu.totals.memory_peak_bytes.estimate : values[GpuMetric::memory];
  const size_t meter_columns = std::min<size_t>(spare(width, model_columns + 35) / 2, 24);
  row.add(meter(canvas, ratio(busy, 100), meter_columns, Ink::gpu))
      .right(decimal(busy, 0) + "%  ", 7)
      .add(meter(canvas, ratio(memory, values[GpuMetric::memory_total]), meter_columns, Ink::memory))
      .right(short_bytes(memory), 6)
      .left("/" + short_bytes(values[GpuMetric::memory_total]), 6, Ink::quiet);
  if (is_replay) return row.add("  mean, peak", Ink::quiet);
  return row.right(decimal(values[GpuMetric::power], 0) + " W", 8)
      .right(decimal(values[GpuMetric::temperature], 0) + canvas.glyph(" °C", " C"), 7);
}

Lines hardware_panel(const Canvas& canvas, const Scene& scene, size_t host, size_t most_rows) {
  const NodeReport& node = *scene.hosts[host].node;
  const size_t width = spare(canvas.columns, 4);
  Lines body =
      core_rows(canvas, node, width, std::max<size_t>(spare(most_rows, node.gpus.items.size() + 2), 1));
  for (const auto& gpu : node.gpus.items) body.push_back(gpu_row(canvas, gpu, width, scene.is_replay));
  if (body.empty()) return {};
  const bool are_shared = static_cast<double>(node.cpus.size()) > node.allocation.cores.value_or(0);
  const size_t height = std::min(body.size() + 2, most_rows);
  Line aside(are_shared ? "the job is not confined to its cores: this is everyone's load" : "", Ink::quiet);
  if (body.size() + 2 > height) aside = Line("more in a taller window", Ink::quiet);
  return boxed(canvas, Line(node.gpus.items.empty() ? "Cores" : "Cores and GPUs", Ink::strong), aside,
               std::move(body), canvas.columns, height);
}

std::string branches_text(const Canvas& canvas, const std::string& branches) {
  std::string text;
  for (const char branch : branches) {
    if (branch == '|') text += canvas.glyph("│ ", "| ");
    if (branch == ' ') text += "  ";
    if (branch == '+') text += canvas.glyph("├ ", "+ ");
    if (branch == '`') text += canvas.glyph("└ ", "` ");
  }
  return text;
}

struct ProcessColumns {
  size_t step = 0;
  size_t gpu_memory = 0;
  size_t cpus = 5;
  size_t threads = 4;
};

Line process_line(const Canvas& canvas, const ProcessRow& row, const ProcessColumns& columns) {
  const Process& process = *row.process;
  const auto rate = [](const Figure& bytes) { return bytes.value_or(0) >= 1 ? short_bytes(bytes) : "-"; };
  Ink state = process.state == "R" ? Ink::good : Ink::quiet;
  if (process.state == "D") state = Ink::bad;
  Line line;
  return line.right(std::to_string(process.pid), 7, Ink::quiet)
      .left(" " + canvas.safe(process.step), columns.step)
      .add(" " + canvas.safe(process.state), state)
      .right(decimal(ratio(process.cores, 1, 100), 0), 6,
             process.cores.value_or(0) >= 0.005 ? Ink::cpu : Ink::quiet)
      .right(short_bytes(process.memory_bytes), 7, Ink::memory)
      .right(decimal(process.threads, 0), columns.threads)
      .left(" " + canvas.safe(process.allowed_cpus), columns.cpus, Ink::quiet)
      .right(rate(process.read_rate), 6)
      .right(rate(process.write_rate), 6)
      .right(short_bytes(row.gpu_memory_bytes), columns.gpu_memory, Ink::gpu)
      .add(" " + branches_text(canvas, row.branches), Ink::frame)
      .add(canvas.safe(command_of(process)));
}

}  // namespace

Lines NodeScreen::processes_panel(const Canvas& canvas, const Scene& scene, const NodeReport& node,
                                  size_t height) {
  const auto rows = process_rows(node, choice_);
  const bool has_steps =
      std::ranges::any_of(node.processes, [](const Process& process) { return !process.step.empty(); });
  ProcessColumns columns{has_steps ? 7U : 0U, node.gpus.items.empty() ? 0U : 7U};
  for (const auto& process : node.processes) {
    columns.cpus = std::max(columns.cpus, std::min(process.allowed_cpus.size() + 1, canvas.columns / 6));
    columns.threads = std::max(columns.threads, decimal(process.threads, 0).size() + 1);
  }
  scroll_.settle(rows.size(), spare(height, 3));
  Line titles;
  titles.right("PID", 7)
      .left(" Step", columns.step)
      .add(" S")
      .right("%CPU", 6)
      .right("Memory", 7)
      .right("Thr", columns.threads)
      .left(" CPUs", columns.cpus)
      .right("Rd/s", 6)
      .right("Wr/s", 6)
      .right("GPUMem", columns.gpu_memory)
      .add(" Command");
  Lines body{titles.paint(Ink::quiet)};
  for (size_t row = scroll_.first; row < std::min(rows.size(), scroll_.first + scroll_.height); ++row) {
    body.push_back(process_line(canvas, rows[row], columns));
    if (row == scroll_.chosen) body.back().fit(spare(canvas.columns, 4)).paint(Ink::chosen);
  }
  if (rows.empty()) {
    std::string why =
        node.detail_time || scene.is_replay || scene.report.job.has_ended() ? "None." : "Asking the node...";
    if (node.status != NodeStatus::ok) why = canvas.safe(node.reason);
    body.emplace_back(node.processes.empty() ? why : "None matches the filter.", Ink::quiet);
  }

  std::string aside = fmt::format("{} of {}, by {}", rows.size(), node.processes.size(),
                                  process_order_names.at(static_cast<size_t>(choice_.order)));
  if (!choice_.filter.empty()) aside += ", with '" + canvas.safe(choice_.filter) + "'";
  if (!node.detail_time && node.processes_time) aside += ", as of " + format_local_time(*node.processes_time);
  return boxed(canvas, Line("Processes on " + canvas.safe(node.allocation.name), Ink::strong),
               Line(aside, Ink::quiet), std::move(body), canvas.columns, height);
}

Lines NodeScreen::draw(const Canvas& canvas, const Scene& scene, size_t host) {
  Lines lines = heading(canvas, scene);
  const size_t room = spare(canvas.rows, lines.size() + 1);
  const Lines usage = usage_panels(canvas, scene, host, std::clamp<size_t>(room * 3 / 10, 4, 11));
  const Lines hardware = hardware_panel(canvas, scene, host, std::max<size_t>(room * 3 / 10, 3));
  for (const Lines& part :
       {usage, hardware,
        processes_panel(canvas, scene, *scene.hosts[host].node, spare(room, usage.size() + hardware.size()))})
    lines.insert(lines.end(), part.begin(), part.end());
  lines.resize(spare(canvas.rows, 1));
  if (is_typing_) {
    lines.push_back(Line(" Filter: ", Ink::key)
                        .add(canvas.safe(choice_.filter))
                        .add(" ", Ink::chosen)
                        .add(key_help({{" Enter", "keep"}, {"Esc", "clear"}})));
  } else {
    lines.push_back(key_help({{"q", "quit"},
                              {"Esc", "back"},
                              {"s", "sort"},
                              {"r", "reverse"},
                              {"/", "filter"},
                              {"t", "tree"},
                              {"n p", "node"},
                              {scene.is_replay ? canvas.glyph("←→", "[ ]") : "", "time"}}));
  }
  return lines;
}

void NodeScreen::type(const Key& key) {
  std::string& filter = choice_.filter;
  if (key.name == KeyName::text) filter += key.letter;
  if (key.name == KeyName::escape) filter.clear();
  for (bool is_inside = key.name == KeyName::erase; is_inside && !filter.empty(); filter.pop_back())
    is_inside = view::continues_character(filter.back());
  is_typing_ = key.name != KeyName::enter && key.name != KeyName::escape;
}

bool NodeScreen::press(const Key& key) {
  if (is_typing_ || (key.name == KeyName::escape && !choice_.filter.empty())) {
    type(key);
  } else if (move_choice(key, scroll_)) {
    return true;
  } else if (key.is('s')) {
    choice_.order =
        static_cast<ProcessOrder>((static_cast<size_t>(choice_.order) + 1) % process_order_names.size());
  } else if (key.is('r')) {
    choice_.is_reversed = !choice_.is_reversed;
  } else if (key.is('t')) {
    choice_.is_tree = !choice_.is_tree;
  } else if (key.is('/')) {
    is_typing_ = true;
  } else {
    return false;
  }
  scroll_.chosen = 0;
  return true;
}

}  // namespace jobperf::tui
