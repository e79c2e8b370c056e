#include "scheduler/slurm/step_rules.hpp"

#include <algorithm>

#include "model/text.hpp"
#include "os/file.hpp"
#include "scheduler/slurm/fields.hpp"

namespace jobperf::slurm {
namespace {

std::optional<RateLimit> rate_limit_of(const std::string& parameters) {
  if (!contains(parameters, "rl_enable")) return std::nullopt;
  const auto number = [&](const char* name, double otherwise) {
    return std::max(1.0, parse_number(value_in(parameters, ',', name).value_or("")).value_or(otherwise));
  };
  const RateLimit usual;
  return RateLimit{number("rl_bucket_size", usual.at_once),
                   number("rl_refill_rate", usual.each_second) / number("rl_refill_period", 1)};
}

// Older releases have GpuFreqDef set even where the site never chose it. It does nothing there unless
// gres.conf has Slurm load a GPU vendor's library.
bool sets_gpu_clocks(const std::string& frequency, const std::optional<std::string>& gres_conf) {
  if (frequency != "high,memory=high" || !gres_conf) return !frequency.empty();
  return std::ranges::any_of(std::initializer_list{"=nvml", "=rsmi", "=oneapi", "include "},
                             [&](const char* word) { return contains(*gres_conf, word); });
}

}  // namespace

StepRules step_rules(const Config& config, const std::optional<std::string>& gres_conf,
                     std::string_view srun_version) {
  constexpr int first_release_needing_launcher_steps = 2405;
  constexpr int first_release_with_no_vni = 2302;
  const auto value = [&](const char* key) {
    const auto entry = config.find(key);
    return entry == config.end() ? "" : lower_case(entry->second);
  };
  const auto release = std::min(parse_release(value("SLURM_VERSION")), parse_release(srun_version));
  return {
      .max_step_count = parse_number(value("MaxStepCount")).value_or(StepRules().max_step_count),
      .rate_limit = rate_limit_of(value("SlurmctldParameters")),
      .has_network_slots = contains(value("SwitchType"), "slingshot") && release >= first_release_with_no_vni,
      .sets_gpu_clocks = sets_gpu_clocks(value("GpuFreqDef"), gres_conf),
      .has_launcher_steps = release >= first_release_needing_launcher_steps};
}

std::optional<std::string> read_settings_file(const std::string& path) {
  constexpr size_t largest_bytes = 16U << 20U;
  std::string text;
  try {
    text = os::read_ordinary_file(path, largest_bytes);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  std::string settings;
  for (auto line : split(text, '\n')) settings += lower_case(take_until(line, '#')) + "\n";
  return settings;
}

}  // namespace jobperf::slurm
