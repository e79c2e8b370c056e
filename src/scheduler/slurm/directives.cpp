#include "scheduler/slurm/directives.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/error.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "scheduler/slurm/fields.hpp"
#include "scheduler/slurm/script_options.hpp"

namespace jobperf::slurm {
namespace {

std::string size_option(double bytes) {
  return std::fmod(bytes, gib) == 0 ? fmt::format("{:.0f}G", bytes / gib)
                                    : fmt::format("{:.0f}M", bytes / mib);
}

// "gpu:a100:4" or "a100:4" with another count.
std::string with_count(std::string_view text, double count) {
  const size_t colon = text.rfind(':');
  const auto last = text.substr(colon + 1);
  return fmt::format("{}{}{:.0f}", parse_integer(last) ? text.substr(0, colon + 1) : text,
                     parse_integer(last) ? "" : ":", count);
}

// Whether an srun in the script gives one of those options a number of its own, which the job must cover.
bool srun_sets(std::string_view body, std::initializer_list<std::string_view> options) {
  bool is_in_srun = false;
  for (const auto line : split(body, '\n')) {
    is_in_srun = is_in_srun || (contains(line, "srun ") && !trim(line).starts_with('#'));
    for (const auto option : options) {
      for (size_t at = line.find(option); is_in_srun && at != std::string_view::npos;
           at = line.find(option, at + 1)) {
        const size_t value = line.find_first_not_of(" =", at + option.size());
        if (value != std::string_view::npos && line[value] >= '1' && line[value] <= '9') return true;
      }
    }
    is_in_srun = is_in_srun && trim(line).ends_with('\\');
  }
  return false;
}

class Rewriter {
 public:
  Rewriter(const Job& job, Need need, BatchScript& script)
      : job_(&job),
        need_(std::move(need)),
        script_(&script),
        options_(script),
        nodes_(job.requested.nodes.value_or(1)) {
    result_.totals = job.requested;
  }

  Directives rewrite() {
    if (options_.is_heterogeneous())
      throw Error(
          "The script is for a heterogeneous job; 'jobperf advise JOB+N' gives each component's lines to "
          "paste.");
    if (need_.cores) set_cores(*need_.cores);
    const bool has_fewer_cores = result_.totals.cores != job_->requested.cores;
    const auto seconds = has_fewer_cores && need_.fewer_cores_walltime_seconds
                             ? need_.fewer_cores_walltime_seconds
                             : need_.walltime_seconds;
    if (need_.node_gpus) set_gpus(*need_.node_gpus);
    set_memory();
    // The time was not worked out for fewer cores than the memory used to bring.
    const bool has_lost_cores =
        !has_fewer_cores && result_.totals.cores.value_or(0) < job_->requested.cores.value_or(0);
    if (seconds && (!has_lost_cores || *seconds > job_->requested.walltime_seconds.value_or(*seconds)))
      set_time(*seconds);
    return result_;
  }

 private:
  double number(std::string_view name) const {
    return parse_number(options_.value(name).value_or("")).value_or(0);
  }
  void remark(std::string text) { result_.remarks.push_back(std::move(text)); }

  void keep_memory(std::string why) { result_.why_memory_stays = std::move(why); }

  void warn_of_body(std::initializer_list<std::string_view> marks, std::string_view what) {
    if (std::ranges::any_of(marks, [&](std::string_view mark) { return contains(script_->body(), mark); }))
      remark(fmt::format("Commands in the script may set their own {}: check that they fit the new request.",
                         what));
  }

  double task_count() const {
    double tasks =
        std::max({nodes_, job_->tasks.value_or(1), number("ntasks"), number("ntasks-per-node") * nodes_});
    for (const auto& step : job_->steps) tasks = std::max(tasks, step.tasks);
    return tasks;
  }

  bool decides_cores(std::string_view option) const {
    if (option == "exclusive") return options_.takes_whole_nodes();
    return option == "tres-per-task" ? options_.each_task("cpu") > 0 : options_.value(option).has_value();
  }

  void set_cores(double cores) {
    for (const std::string name :
         {"exclusive", "cpus-per-gpu", "ntasks-per-gpu", "ntasks-per-socket", "mincpus", "tres-per-task"}) {
      if (decides_cores(name))
        return remark(
            fmt::format("{} would do, but --{} decides their number.", counted(cores, "core"), name));
    }
    if (srun_sets(script_->body(), {" -c", " --cpus-per-task"}))
      return remark(fmt::format("{} would do, but an srun in the script names its own number.",
                                counted(cores, "core")));
    const double tasks = task_count();
    const double each = std::ceil(cores / tasks);
    const double had = std::min(job_->requested.cores.value_or(0), job_->cores_asked.value_or(1e9));
    if (each * tasks >= had) {
      if (tasks == 1) return;
      return remark(fmt::format("{} would do, but that means fewer than {}, which is for you to decide.",
                                counted(cores, "core"), counted(tasks, "task")));
    }
    options_.set("cpus-per-task", fmt::format("{:.0f}", each));
    result_.totals.cores = each * tasks;
    if (!job_->tasks && script_->is_empty())
      remark(fmt::format(
          "The cores are counted for {}; if the job asks for more tasks, use 'jobperf advise --script'.",
          counted(tasks, "task")));
    warn_of_body({"NUM_THREADS=", "--threads"}, "number of threads");
  }

  void set_gpus(double each) {
    if (options_.value("gpus-per-task") || options_.value("cpus-per-gpu") ||
        options_.value("ntasks-per-gpu") || options_.each_task("gpu") > 0)
      return remark(fmt::format("{} a node would do, but the job's tasks or cores follow their number.",
                                counted(each, "GPU")));
    if (options_.value("gpus-per-socket"))
      return remark(fmt::format("{} a node would do, but --gpus-per-socket decides their number.",
                                counted(each, "GPU")));
    if (!script_->is_empty() && !options_.value("gpus-per-node") && !options_.value("gpus") &&
        !contains(options_.value("gres").value_or("") + job_->layout, "gpu"))
      return remark(fmt::format(
          "{} a node would do; change that where the job asks for them, since this script does not.",
          counted(each, "GPU")));
    result_.totals.gpus = each * nodes_;
    if (const auto each_node = options_.value("gpus-per-node"))
      return options_.set("gpus-per-node", with_count(*each_node, each));
    if (const auto all = options_.value("gpus")) return options_.set("gpus", with_count(*all, each * nodes_));
    const std::string listed = options_.value("gres").value_or(job_->layout);
    std::vector<std::string> resources;
    for (auto resource : split(listed, ',')) {
      if (resource.starts_with("gres:") || resource.starts_with("gres/")) resource.remove_prefix(5);
      const bool is_gpu = resource == "gpu" || resource.starts_with("gpu:");
      resources.push_back(is_gpu ? with_count(resource, each) : std::string(resource));
    }
    if (std::ranges::none_of(resources, [](const std::string& one) { return one.starts_with("gpu:"); })) {
      resources.push_back(with_count("gpu", each));
      if (script_->is_empty())
        remark("If the job asks for its GPUs by another option than --gres, change that one instead.");
    }
    options_.set("gres", join(resources, ","));
  }

  std::string memory_style() const {
    for (const auto* name : {"mem", "mem-per-cpu", "mem-per-gpu"}) {
      if (options_.value(name)) return name;
    }
    if (job_->memory_is_per_gpu) return "mem-per-gpu";
    return job_->memory_is_per_core ? "mem-per-cpu" : "mem";
  }

  void set_memory() {
    const Figure& had = job_->requested.memory_bytes;
    const Resources& totals = result_.totals;
    const bool shape_changes = totals.cores != job_->requested.cores || totals.gpus != job_->requested.gpus;
    const std::string style = memory_style();
    const auto typed = options_.value(style);
    const auto typed_bytes = parse_size(typed.value_or(""), mib);
    const bool takes_all = typed && typed_bytes == 0;
    const bool grows = need_.memory_factor > 1;
    if (takes_all && need_.node_memory_bytes && (grows || options_.takes_whole_nodes()))
      return keep_memory("the script asks for all of each node's memory");
    const bool steps_have_their_own =
        srun_sets(script_->body(), {" --mem", " --mem-per-cpu", " --mem-per-gpu"});
    if (steps_have_their_own && (need_.memory_is_lower_bound || job_->exceeded_amount))
      remark(
          "An srun in the script names its own amount of memory, which the job's request does not raise. "
          "Change that by hand.");
    if (need_.memory_factor.value_or(1) < 1 && steps_have_their_own) {
      keep_memory("an srun in the script names its own amount");
      need_.node_memory_bytes = need_.most_memory_factor = std::nullopt;
    }
    if (!need_.node_memory_bytes) {
      if (!shape_changes || !had || takes_all) return;
      // The amount may follow the cores or GPUs, and must not shrink with them.
      need_.node_memory_bytes = *had / nodes_;
      need_.memory_factor = 1;
      need_.memory_is_exact = true;
    }
    double count = count_for(style);
    // Above its limit Slurm divides the amount anew, and the CPUs that rounding added no longer count.
    if (style == "mem-per-cpu" && exceeds_core_limit(amount_for(style, count))) count = typed_cores();
    const double each = amount_for(style, count);
    const bool shrinks = typed && !takes_all ? typed_bytes > each : each * count < had.value_or(0);
    if (shrinks && typed && need_.memory_is_lower_bound) {
      result_.totals.memory_bytes = *typed_bytes * count;
      return;
    }
    if (!follow_with_cores(style, each, count))
      return keep_memory("it brings the job cores that it keeps busy. Ask for those with --cpus-per-task");
    result_.totals.memory_bytes = each * count;
    if (style == "mem-per-cpu" && need_.memory_factor.value_or(1) < 1 && each > even_amount(count))
      explain_narrow_step(!shape_changes && !shrinks && each * count >= had.value_or(0));
    if (typed ? typed_bytes == each : !shape_changes && each * count == had.value_or(0)) return;
    options_.set(style, size_option(each));
    if (shrinks) warn_of_body({"--mem", "-Xmx"}, "memory");
  }

  void explain_narrow_step(bool memory_stays) {
    const std::string why =
        "under --mem-per-cpu a step gets only the amount of its own cores, and one that had few of them may "
        "need this much";
    if (memory_stays) return keep_memory(why);
    remark("The memory falls no further: " + why + ".");
  }

  bool exceeds_core_limit(double bytes) const { return bytes > need_.most_core_memory_bytes.value_or(bytes); }

  // Under MaxMemPerCPU, a job gets as many CPUs as its memory takes. False if it would lose some that it
  // uses.
  bool follow_with_cores(const std::string& style, double each, double count) {
    const Figure& most = need_.most_core_memory_bytes;
    const double had = job_->requested.cores.value_or(0);
    if (!most || job_->is_exclusive || style == "mem-per-gpu") return true;
    const double typed = typed_cores();
    const double cores = std::max(typed, std::ceil(each / *most) * count);
    const bool came_with_memory =
        job_->requested.memory_bytes.value_or(0) > *most * typed && result_.totals.cores.value_or(0) == had;
    constexpr double busy_margin = 1.1;
    if (came_with_memory && cores < had && need_.busy_cores > typed * busy_margin) return false;
    if (came_with_memory || exceeds_core_limit(each * count / typed)) result_.totals.cores = cores;
    if (cores > typed && result_.totals.cores.value_or(0) == cores)
      remark(fmt::format("Slurm gives {} for this much memory, as it allows at most {} for each.",
                         counted(cores, "core"), format_bytes(*most)));
    return true;
  }

  // The CPUs that the new request names. Slurm multiplies --mem-per-cpu by at least as many.
  double typed_cores() const {
    const double cores = result_.totals.cores.value_or(1);
    if (cores != job_->requested.cores.value_or(1)) return std::max(1.0, cores);
    // The script may since have been changed to ask for fewer.
    const double in_script = number("cpus-per-task") * task_count();
    const double asked = job_->cores_asked.value_or(may_have_got_cores_for_memory() ? task_count() : cores);
    return std::max(
        1.0, std::min(cores, in_script > 0 && (in_script < asked || !job_->cores_asked) ? in_script : asked));
  }

  // Where only the controller's word is known, the amount is that after Slurm divided it, so above half the
  // limit.
  bool may_have_got_cores_for_memory() const {
    const Figure& counted_cores = job_->memory_cores ? job_->memory_cores : job_->requested.cores;
    const double each = ratio(job_->requested.memory_bytes, counted_cores).value_or(0);
    return exceeds_core_limit(job_->cores_asked && job_->memory_cores ? each : 2 * each);
  }

  // How many cores, GPUs or nodes the amount is multiplied by.
  double count_for(const std::string& style) const {
    if (style == "mem") return nodes_;
    if (style == "mem-per-gpu") return std::max(1.0, result_.totals.gpus.value_or(1));
    // With the same CPUs as before, Slurm adds the same threads of their cores, or the rest of their nodes.
    const double typed = typed_cores();
    const bool is_as_before = typed == job_->cores_asked.value_or(job_->requested.cores.value_or(0));
    if (!is_as_before || !job_->memory_cores || may_have_got_cores_for_memory()) return typed;
    constexpr double rounding = 0.01;
    return std::max(1.0, std::floor(*job_->memory_cores + rounding));
  }

  // For each of that many cores or GPUs, if all of them shared the need.
  double even_amount(double count) const {
    const Figure& had = job_->requested.memory_bytes;
    return need_.tidy_memory(
        (had && need_.memory_factor ? *had * *need_.memory_factor : *need_.node_memory_bytes * nodes_) /
        count);
  }

  double amount_for(const std::string& style, double count) {
    const Figure& had = job_->requested.memory_bytes;
    const double node_bytes = *need_.node_memory_bytes;
    if (style != "mem") {
      // A step gets only the amount of its own cores.
      const double for_steps = need_.step_core_memory_bytes * job_->requested.cores.value_or(count) / count;
      return std::max(even_amount(count),
                      style == "mem-per-cpu" && for_steps > 0
                          ? std::min(tidy_bytes(for_steps), std::ceil(had.value_or(0) / count / mib) * mib)
                          : 0);
    }
    const double each = need_.tidy_memory(node_bytes);
    const bool may_be_packed =
        nodes_ > 1 && !script_->is_empty() && number("nodes") == 0 && number("ntasks-per-node") == 0;
    if (!may_be_packed || each * nodes_ >= had.value_or(0)) return each;
    remark(
        "The script does not fix the number of nodes, so its memory must do for all tasks on one; "
        "--mem-per-cpu would save more.");
    return std::min(tidy_bytes(node_bytes * nodes_), std::ceil(*had / nodes_ / mib) * mib);
  }

  void set_time(double seconds) {
    const double had = job_->requested.walltime_seconds.value_or(0);
    if (options_.value("time-min") && seconds < had)
      return remark(fmt::format("{} would do, but must not be below --time-min.", format_duration(seconds)));
    // A warning signal comes that long before the limit.
    const std::string signal = options_.value("signal").value_or("");
    const double warning =
        signal.empty()
            ? 0
            : parse_number(signal.substr(std::min(signal.find('@'), signal.size() - 1) + 1)).value_or(60);
    if (warning > 0 && seconds < had) seconds = std::min(had, tidy_seconds(seconds + warning));
    const auto typed = options_.value("time");
    const auto typed_seconds = typed ? parse_time_option(*typed) : had;
    if (need_.walltime_is_lower_bound) seconds = std::max(seconds, typed_seconds.value_or(0));
    result_.totals.walltime_seconds = seconds;
    if (typed_seconds != seconds) options_.set("time", format_duration(seconds));
  }

  const Job* job_;
  Need need_;
  BatchScript* script_;
  ScriptOptions options_;
  double nodes_;
  Directives result_;
};

}  // namespace

Directives rewrite_directives(const Job& job, const Need& need, BatchScript& script) {
  return Rewriter(job, need, script).rewrite();
}

}  // namespace jobperf::slurm
