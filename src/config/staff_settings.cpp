#include <algorithm>
#include <array>

#include "config/setting.hpp"

namespace jobperf::config {
namespace {

bool apply_exemption(std::string_view key, const Setting& setting, Exemptions& exempt) {
  if (key == "exempt_users") {
    exempt.users = setting.names();
  } else if (key == "exempt_accounts") {
    exempt.accounts = setting.names();
  } else if (key == "exempt_partitions") {
    exempt.partitions = setting.names();
  } else {
    return false;
  }
  return true;
}

bool apply_notify_setting(std::string_view key, const Setting& setting, Notify& notify) {
  constexpr double plenty = 1e9;
  if (key == "period") {
    notify.period_seconds = setting.seconds_with_unit(1);
  } else if (key == "quiet_period") {
    notify.quiet_seconds = setting.seconds_with_unit(0);
  } else if (key == "least_jobs") {
    notify.least_jobs = setting.number(1, plenty);
  } else if (key == "cpu_percent") {
    notify.cpu.percent = setting.number(0, 100);
  } else if (key == "memory_percent") {
    notify.memory.percent = setting.number(0, 100);
  } else if (key == "gpu_percent") {
    notify.gpu.percent = setting.number(0, 100);
  } else if (key == "least_core_hours") {
    notify.cpu.least_hours = setting.number(0, plenty);
  } else if (key == "least_gib_hours") {
    notify.memory.least_hours = setting.number(0, plenty);
  } else if (key == "least_gpu_hours") {
    notify.gpu.least_hours = setting.number(0, plenty);
  } else if (key == "template") {
    notify.template_file = setting.absolute_path();
  } else {
    return apply_exemption(key, setting, notify.exempt);
  }
  return true;
}

bool apply_idle_setting(std::string_view key, const Setting& setting, IdleGpu& policy) {
  if (key == "action") {
    constexpr auto actions = std::to_array<std::string_view>({"off", "warn", "cancel"});
    const auto* action = std::ranges::find(actions, lower_case(trim(setting.node.value_or(std::string()))));
    if (action == actions.end()) setting.refuse(R"("off", "warn" or "cancel")");
    policy.action = static_cast<IdleGpu::Action>(action - actions.begin());
  } else if (key == "percent") {
    policy.percent = setting.number(0, 50);
  } else if (key == "warn_after") {
    policy.warn_seconds = setting.seconds_with_unit(1);
  } else if (key == "cancel_after") {
    policy.cancel_seconds = setting.seconds_with_unit(1);
  } else if (key == "most_warnings") {
    policy.most_warnings = setting.number(1, 1e6);
  } else if (key == "most_cancels") {
    policy.most_cancels = setting.number(1, 1e6);
  } else if (key == "warning_template") {
    policy.warning_template_file = setting.absolute_path();
  } else if (key == "cancel_template") {
    policy.cancel_template_file = setting.absolute_path();
  } else {
    return apply_exemption(key, setting, policy.exempt);
  }
  return true;
}

}  // namespace

bool apply_staff_setting(const Setting& setting, Config& config) {
  const std::string& name = setting.name;
  std::string_view key = name;
  const auto section = take_until(key, '.');
  if (section == "notify") return apply_notify_setting(key, setting, config.notify);
  if (section == "idle_gpu") return apply_idle_setting(key, setting, config.idle_gpu);
  if (name == "mail.command") {
    if (const auto command = setting.any_text(); !command.empty()) config.mail.command = command;
  } else if (name == "mail.from") {
    config.mail.from =
        setting.text(R"(an address in ASCII, such as "HPC <hpc@example.edu>")", [](const std::string& value) {
          return std::ranges::all_of(value, [](char letter) { return letter >= ' ' && letter <= '~'; });
        });
  } else if (name == "mail.domain") {
    config.mail.domain = setting.host("example.edu");
  } else if (name == "staff.options_file") {
    config.database.staff_options_file = setting.absolute_path();
  } else if (name == "prune.reports_after") {
    config.keep_reports_seconds = setting.seconds_with_unit(0);
  } else if (name == "prune.snapshots_after") {
    config.database.keep_snapshots_seconds = setting.seconds_with_unit(0);
  } else if (name == "prune.jobs_after") {
    config.database.keep_jobs_seconds = setting.seconds_with_unit(0);
  } else {
    return false;
  }
  return true;
}

}  // namespace jobperf::config
