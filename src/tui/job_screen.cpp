#include "tui/job_screen.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "tui/panels.hpp"
#include "view/printable.hpp"

namespace jobperf::tui {
namespace {

constexpr std::array node_orders{"name", "least CPU", "most memory", "least GPU"};

struct NodeColumns {
  size_t name = 4;
  size_t meter = 0;
  size_t history = 0;
  bool has_gpus = false;
};

constexpr size_t cpu_text = 11;
constexpr size_t memory_text = 13;
constexpr size_t gpu_text = 11;

NodeColumns node_columns(const Scene& scene, size_t width) {
  constexpr size_t longest_name = 28;
  constexpr size_t longest_meter = 24;
  NodeColumns columns;
  for (const auto& host : scene.hosts) {
    columns.name = std::clamp(host.label.size(), columns.name, longest_name);
    columns.has_gpus = columns.has_gpus || !host.node->gpus.items.empty();
  }
  const size_t meters = columns.has_gpus ? 3 : 2;
  const size_t room =
      spare(width, columns.name + cpu_text + memory_text + (columns.has_gpus ? gpu_text : 0) + (2 * meters));
  columns.meter = std::min(room / (meters + (room > 30 ? 1 : 0)), longest_meter);
  columns.history = spare(room, (columns.meter * meters) + 2);
  if (columns.history < 8) columns.history = 0;
  return columns;
}

Line node_row(const Canvas& canvas, const Scene& scene, size_t host, const NodeColumns& columns,
              bool is_chosen) {
  const NodeReport& node = *scene.hosts[host].node;
  const NodeAllocation& given = node.allocation;
  const Reading now = scene.now(host);
  Line row;
  row.left(canvas.safe(scene.hosts[host].label), columns.name, is_chosen ? Ink::chosen : Ink::plain)
      .add("  ");
  if (node.status != NodeStatus::ok && !scene.is_replay)
    return row.add(std::string(name_of(node.status)), Ink::bad)
        .add(": " + canvas.safe(node.reason), Ink::quiet);

  const Figure memory_share = ratio(figure_of(now.memory_bytes), given.memory_bytes);
  row.add(meter(canvas, ratio(figure_of(now.cores), given.cores), columns.meter, Ink::cpu))
      .right(decimal(figure_of(now.cores), now.cores < 100 ? 2 : 1), 7)
      .left("/" + decimal(given.cores, 0), cpu_text - 5, Ink::quiet)
      .add(meter(canvas, memory_share, columns.meter, Ink::memory))
      .right(short_bytes(figure_of(now.memory_bytes)), 7)
      .left("/" + short_bytes(given.memory_bytes), memory_text - 7, Ink::quiet);
  if (columns.has_gpus) {
    row.add("  ")
        .add(meter(canvas, ratio(figure_of(now.gpu_percent), 100), columns.meter, Ink::gpu))
        .right(decimal(figure_of(now.gpu_percent), 0) + "%", 5)
        .right(short_bytes(figure_of(now.gpu_memory_bytes)), gpu_text - 5, Ink::quiet);
  }
  if (columns.history == 0) return row;
  return row.add("  ").add(bars(canvas, scene.shares(host, &Reading::cores, given.cores, columns.history),
                                columns.history, Ink::cpu));
}

}  // namespace

std::vector<size_t> JobScreen::ordered_hosts(const Scene& scene) const {
  std::vector<size_t> order(scene.hosts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t host) {
    const Reading now = scene.now(host);
    const std::array keys{0.0F, now.cores, -now.memory_bytes, now.gpu_percent};
    return figure_of(keys.at(order_)).value_or(std::numeric_limits<double>::lowest());
  });
  return order;
}

std::optional<size_t> JobScreen::chosen_host(const Scene& scene) const {
  if (scene.hosts.empty()) return std::nullopt;
  return ordered_hosts(scene)[std::min(scroll_.chosen, scene.hosts.size() - 1)];
}

Lines JobScreen::nodes_panel(const Canvas& canvas, const Scene& scene, size_t height) {
  const auto order = ordered_hosts(scene);
  const NodeColumns columns = node_columns(scene, spare(canvas.columns, 4));
  scroll_.settle(order.size(), spare(height, 3));
  Line titles;
  titles.left("Node", columns.name + 2)
      .left("CPU cores", columns.meter + cpu_text + 2)
      .left("Memory", columns.meter + memory_text + 2);
  if (columns.has_gpus) titles.left("GPU", columns.meter + gpu_text + 2);
  if (columns.history > 0) titles.add(columns.history < 13 ? "History" : "CPU over time");
  Lines body{order.empty() ? Line(scene.report.job.has_ended()
                                      ? "It was not recorded. 'jobperf JOB' shows what the scheduler kept."
                                      : "No node is being sampled.",
                                  Ink::quiet)
                           : titles.paint(Ink::quiet)};
  for (size_t row = scroll_.first; row < std::min(order.size(), scroll_.first + scroll_.height); ++row)
    body.push_back(node_row(canvas, scene, order[row], columns, row == scroll_.chosen));
  const Line place(order.empty() ? ""
                                 : fmt::format("{} of {}, by {}", scroll_.chosen + 1, order.size(),
                                               node_orders.at(order_)),
                   Ink::quiet);
  return boxed(canvas, Line("Nodes", Ink::strong), place, std::move(body), canvas.columns, height);
}

Lines JobScreen::draw(const Canvas& canvas, const Scene& scene) {
  constexpr size_t tallest_panels = 16;
  constexpr size_t lowest_panels = 4;
  Lines lines = heading(canvas, scene);
  const size_t room = spare(canvas.rows, lines.size() + 1);
  const Lines findings = findings_panel(canvas, scene, room / 3);
  const size_t for_nodes = std::min(std::max<size_t>(scene.hosts.size(), 1) + 3, room / 2);
  const size_t for_panels =
      std::clamp(spare(room, findings.size() + for_nodes), lowest_panels, tallest_panels);
  for (const Lines& part : {usage_panels(canvas, scene, Scene::whole_job, for_panels), findings,
                            nodes_panel(canvas, scene, spare(room, for_panels + findings.size()))})
    lines.insert(lines.end(), part.begin(), part.end());
  lines.resize(spare(canvas.rows, 1));
  lines.push_back(key_help({{"q", "quit"},
                            {canvas.glyph("↑↓", "Up/Down"), "choose"},
                            {"Enter", "processes"},
                            {"s", "sort"},
                            {"w", "why"},
                            {scene.is_replay ? canvas.glyph("←→", "Left/Right") : "", "step"},
                            {scene.is_replay ? "[ ]" : "", "leap"}}));
  return lines;
}

void JobScreen::press(const Key& key) {
  if (move_choice(key, scroll_) || !key.is('s')) return;
  order_ = (order_ + 1) % node_orders.size();
  scroll_.chosen = 0;
}

}  // namespace jobperf::tui
