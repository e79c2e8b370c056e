#include "model/text.hpp"
#include "staff/commands.hpp"
#include "staff/notices.hpp"

namespace jobperf::staff {

int notify_command(const Options& options) {
  const std::string only = options.choice("--only", {"both", "waste", "idle-gpu"});
  const config::Config config = site_settings(
      {"database.", "staff.", "mail.", "notify.", "idle_gpu.", "advice.", "prometheus.", "service.interval"});
  const bool is_dry = !options.has("--send");
  // It may be a misspelt exemption.
  for (const auto& warning : config.warnings) {
    if (!is_dry && (contains(warning, "setting notify") || contains(warning, "setting idle") ||
                    contains(warning, "exempt")))
      throw Error("Nothing is sent or cancelled until that setting is corrected.");
  }
  const bool has_policy = config.idle_gpu.action != config::IdleGpu::Action::off;
  if (only == "idle-gpu" && !has_policy)
    throw Error(R"(The idle-GPU policy is off; set idle_gpu.action to "warn" or "cancel".)");

  const auto database = connect_as_staff(config.database, options.text("--options-file"));
  require_tables(*database);
  const auto scheduler = detect_scheduler({});
  if (!scheduler) throw Error("No scheduler's commands are in PATH, and notices need the scheduler's word.");
  Notices notices(config.mail, *database, scheduler->census().cluster, is_dry);
  const NotifyRun run{config, *database, *scheduler, notices, options.names("--user")};
  if (only != "waste" && has_policy) enforce_idle_gpu_policy(run);
  if (only != "idle-gpu") notify_of_waste(run);
  if (is_dry) {
    print("This was a dry run, with " + counted(static_cast<double>(notices.count()), "notice") +
          ". Nothing is sent or cancelled without --send.\n");
  }
  return notices.has_failed() ? 1 : 0;
}

}  // namespace jobperf::staff
