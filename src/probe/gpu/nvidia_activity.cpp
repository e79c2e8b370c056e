#include "probe/gpu/nvidia_activity.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "model/sample.hpp"

namespace jobperf::probe {
namespace {

constexpr std::array<std::pair<unsigned, GpuMetric>, 5> counters{
    {{nvml::gpm_sm_activity, GpuMetric::sm_activity},
     {nvml::gpm_sm_occupancy, GpuMetric::sm_occupancy},
     {nvml::gpm_tensor, GpuMetric::tensor_activity},
     {nvml::gpm_dram, GpuMetric::dram_activity},
     {nvml::gpm_graphics, GpuMetric::card_utilization}}};

std::string prepare(const nvml::Library& nvml, nvml::Device card, nvml::GpmMetrics& request) {
  nvml::GpmSupport support;
  nvml::Status status = nvml.gpm_support(card, &support);
  if (status == nvml::not_supported || (status == nvml::success && support.supported == 0)) {
    return "it needs a Hopper or later GPU";
  }
  if (status == nvml::success) status = nvml.gpm_allocate(&request.earlier);
  if (status == nvml::success) status = nvml.gpm_allocate(&request.later);
  return status == nvml::success ? "" : nvml::describe(status);
}

}  // namespace

NvidiaActivity::NvidiaActivity(std::shared_ptr<const nvml::Library> nvml, nvml::Device card,
                               std::optional<unsigned> mig_instance)
    : nvml_(std::move(nvml)), card_(card), mig_instance_(mig_instance) {}

std::string NvidiaActivity::take_sample() {
  if (!unusable_) {
    request_ = std::make_unique<nvml::GpmMetrics>();
    unusable_ = prepare(*nvml_, card_, *request_);
  }
  if (!unusable_->empty()) return *unusable_;

  std::swap(request_->earlier, request_->later);
  nvml::Status status = mig_instance_ ? nvml_->gpm_mig_sample(card_, *mig_instance_, request_->later)
                                      : nvml_->gpm_sample(card_, request_->later);
  const bool had_earlier = std::exchange(has_earlier_, status == nvml::success);
  if (status == nvml::success && !had_earlier) return read_once;
  if (status == nvml::success) status = nvml_->gpm_metrics(request_.get());
  return status == nvml::success ? "" : nvml::describe(status);
}

void NvidiaActivity::read(PerGpuMetric<Figure>& values) {
  const size_t count = mig_instance_ ? counters.size() : counters.size() - 1;
  if (request_) {
    request_->count = static_cast<unsigned>(count);
    for (size_t i = 0; i < count; ++i) request_->metrics.at(i).id = counters.at(i).first;
  }
  const std::string problem = take_sample();
  for (size_t i = 0; i < count; ++i) {
    const nvml::GpmMetric& metric = request_->metrics.at(i);
    Figure& value = values[counters.at(i).second];
    if (!problem.empty()) {
      value = Absent{counters.at(i).first == nvml::gpm_graphics ? "on a MIG instance, " + problem : problem};
    } else if (metric.status != nvml::success || !std::isfinite(metric.value)) {
      value = Absent{nvml::describe(metric.status == nvml::success ? nvml::not_supported : metric.status)};
    } else {
      value = metric.value;
    }
  }
}

}  // namespace jobperf::probe
