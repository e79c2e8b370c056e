#include "analysis/gpu_usage.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "analysis/choice.hpp"
#include "analysis/weighted.hpp"

namespace jobperf {
namespace {

struct GpuTotal {
  Total GpuTotals::* field;
  Combine over_gpus;
};

constexpr std::array gpu_totals{GpuTotal{&GpuTotals::utilization_mean_percent, Combine::mean},
                                GpuTotal{&GpuTotals::utilization_peak_percent, Combine::highest},
                                GpuTotal{&GpuTotals::memory_peak_bytes, Combine::sum},
                                GpuTotal{&GpuTotals::energy_joules, Combine::sum}};

GpuTotals choose_gpu_totals(const std::vector<const GpuTotals*>& all) {
  GpuTotals chosen;
  for (const auto& [field, how] : gpu_totals) {
    std::vector<const Total*> claims;
    claims.reserve(all.size());
    for (const GpuTotals* totals : all) claims.push_back(&(totals->*field));
    // The source that covers most gives the estimate, unless another has proof of more.
    chosen.*field = choose_total(claims, Combine::highest);
  }
  return chosen;
}

// A GPU that several sources saw is one row. Those with only a label cannot be matched with those with a
// UUID.
std::vector<GpuReport> gpus_on(const NodeAccount& account, bool by_label) {
  std::vector<GpuReport> gpus;
  std::map<std::string_view, std::vector<const GpuTotals*>> claims;
  const auto name_of = [&](const GpuReport& gpu) -> std::string_view {
    return by_label ? gpu.label : gpu.latest.uuid;
  };
  for (const auto& [source, node] : account.seen) {
    for (const auto& gpu : node->gpus.items) {
      if (gpu.label.empty() == by_label) continue;
      gpus.reserve(node->gpus.items.size());
      // One that cannot be read may not tell its UUID.
      const bool is_nameless = name_of(gpu).empty();
      if (is_nameless ? source == account.seen.front().source : !claims.contains(name_of(gpu)))
        gpus.push_back(gpu);
      if (!is_nameless) claims[name_of(gpu)].push_back(&gpu.totals);
    }
  }
  for (auto& gpu : gpus) {
    const auto own = claims.find(name_of(gpu));
    if (own == claims.end() || own->second.size() == 1) continue;
    gpu.totals = choose_gpu_totals(own->second);
    gpu.latest.values[GpuMetric::energy] = gpu.totals.energy_joules.estimate;
  }
  return gpus;
}

using GpusByNode = std::vector<std::vector<GpuReport>>;

GpuTotals sum_of_gpus(const GpusByNode& gpus, const std::vector<NodeAccount>& accounts,
                      const Report& report) {
  GpuTotals sum;
  if (std::ranges::all_of(gpus, [](const auto& on_node) { return on_node.empty(); })) return sum;
  for (const auto& [field, how] : gpu_totals) {
    CombinedTotal total(how);
    double found = 0;
    double expected_seconds = 0;
    std::optional<Total> unknowable;
    for (size_t index = 0; index < accounts.size(); ++index) {
      const NodeAccount& account = accounts[index];
      for (const auto& gpu : gpus[index]) {
        total.add(gpu.totals.*field, account.held_seconds, account.allocation.name);
        // A card that cannot tell its energy leaves the sum unknown for good, and not merely short.
        if (field == &GpuTotals::energy_joules && !gpu.totals.energy_joules.estimate)
          unknowable = gpu.totals.*field;
      }
      const auto own = static_cast<double>(gpus[index].size());
      const double missing = report.job.shares_gpus ? 0 : account.allocation.gpus - own;
      if (missing > 0)
        total.add(unknown_total("not all its GPUs were measured"), account.held_seconds * missing,
                  account.allocation.name);
      found += own;
      expected_seconds += (own + std::max(0.0, missing)) * account.held_seconds;
    }
    // The scheduler may not say which nodes have them. Its elapsed time can be two seconds off.
    const double held_seconds = report.held.gpu_seconds.value_or(0);
    if (const double missing = held_seconds - expected_seconds; missing > 2 * (found + 1))
      total.add(unknown_total("not all its GPUs were measured"), missing, "some nodes");
    sum.*field = unknowable ? *unknowable : total.result();
  }
  return sum;
}

double coverage_of(const std::vector<GpuReport>& gpus) {
  double sum = 0;
  for (const auto& gpu : gpus) sum += gpu.totals.utilization_mean_percent.coverage + 1e-6;
  return sum;
}

std::string why_no_gpus(const Report& report) {
  const Job& job = report.job;
  if (report.gpus.value_or(1) == 0 && !job.shares_gpus) return "the job has no GPUs";
  if (!job.has_started()) return report.used.walltime_seconds.reason();
  for (const auto& node : report.nodes) {
    if (!node.gpus.absent.empty()) return node.gpus.absent;
  }
  return report.used.measured_since ? "no GPU is visible to it" : "the scheduler's accounting recorded none";
}

void add_gpu_ratios(const RunSpans& spans, Report& report) {
  GpuUsage& usage = report.used.gpus;
  Weighted fullness;
  for (const auto& node : report.nodes) {
    const double held_share =
        ratio(spans.held(node.allocation.name).seconds(), spans.whole().seconds()).value_or(1);
    for (const auto& gpu : node.gpus.items) {
      usage.busy_mean.add(ratio(gpu.totals.utilization_mean_percent.estimate, 100, held_share));
      fullness.add(gpu.totals.memory_peak_bytes.estimate, gpu.latest.values[GpuMetric::memory_total]);
    }
  }
  usage.memory_percent = fullness.ratio(100);
  for (Figure* figure : {&usage.busy_mean, &usage.memory_percent}) {
    if (!*figure && figure->given_reason().empty())
      *figure = Absent{usage.utilization_mean_percent.estimate.reason()};
  }
}

}  // namespace

void add_gpus(const std::vector<NodeAccount>& accounts, const RunSpans& spans,
              const std::vector<Evidence>& evidence, Report& report) {
  GpusByNode by_uuid;
  GpusByNode by_label;
  for (const auto& account : accounts) {
    by_uuid.push_back(gpus_on(account, false));
    by_label.push_back(gpus_on(account, true));
  }
  const std::array sums{sum_of_gpus(by_uuid, accounts, report), sum_of_gpus(by_label, accounts, report)};
  std::vector<const GpuTotals*> claims;
  const auto offer = [&](const GpuTotals& totals) {
    const Figure& mean = totals.utilization_mean_percent.estimate;
    if (mean || !mean.given_reason().empty()) claims.push_back(&totals);
  };
  std::ranges::for_each(sums, offer);
  for (const auto& source : evidence) offer(source.gpus);

  auto row = report.nodes.begin();
  for (size_t index = 0; index < accounts.size() && row != report.nodes.end(); ++index) {
    if (row->allocation.name != accounts[index].allocation.name) continue;
    const bool has_more_by_label = coverage_of(by_label[index]) > coverage_of(by_uuid[index]);
    (row++)->gpus.items = std::move((has_more_by_label ? by_label : by_uuid)[index]);
  }
  GpuTotals& totals = report.used.gpus;
  if (claims.empty()) {
    const Total none = unknown_total(why_no_gpus(report));
    totals = {none, none, none, none};
  } else {
    totals = choose_gpu_totals(claims);
  }
  add_gpu_ratios(spans, report);
}

GpuUsage total_gpu_usage(JobKind kind, const std::vector<const Report*>& parts) {
  const auto gpu_seconds = [](const Report* part) {
    return std::max(part->held.gpu_seconds.value_or(0), part->used.walltime_seconds.value_or(0));
  };
  std::vector<const Report*> holders = parts;
  std::erase_if(holders,
                [](const Report* part) { return part->gpus.value_or(1) == 0 && !part->job.shares_gpus; });
  if (holders.empty()) return parts.front()->used.gpus;
  GpuUsage total;
  for (const auto& [field, how] : gpu_totals) {
    const bool is_one_at_a_time = kind == JobKind::array && field == &GpuTotals::memory_peak_bytes;
    CombinedTotal combined(is_one_at_a_time ? Combine::highest : how);
    for (const Report* part : holders) combined.add(part->used.gpus.*field, gpu_seconds(part));
    total.*field = combined.result();
  }
  Weighted busy;
  for (const Report* part : holders) {
    const GpuUsage& usage = part->used.gpus;
    total.busy_mean.add(usage.busy_mean);
    busy.add(ratio(usage.busy_mean, 1, gpu_seconds(part)), gpu_seconds(part));
    total.memory_percent.raise_to(usage.memory_percent);
  }
  if (kind == JobKind::array) total.busy_mean = busy.ratio(1);
  return total;
}

Figure gpu_memory_of(int pid, const NodeReport& node) {
  Figure bytes;
  for (const auto& gpu : node.gpus.items) {
    for (const auto& user : gpu.latest.processes.items) {
      if (user.pid == pid) bytes.add(user.memory_bytes);
    }
  }
  return bytes || !bytes.given_reason().empty() ? bytes : Absent{"it is on no GPU"};
}

bool was_never_used(const GpuReport& gpu) {
  constexpr double start_up_percent = 0.1;  // a framework touches each card as it starts
  return gpu.totals.utilization_mean_percent.estimate.value_or(100) < start_up_percent;
}

std::string gpu_label(const GpuReport& gpu) {
  if (!gpu.label.empty()) return "GPU " + gpu.label;
  const GpuSample& card = gpu.latest;
  return card.number && !card.is_mig ? "GPU " + std::to_string(*card.number)
                                     : card.uuid.substr(0, telling_uuid_length);
}

}  // namespace jobperf
