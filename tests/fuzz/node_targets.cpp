#include <cmath>

#include "collect/wire.hpp"
#include "fuzz/shown.hpp"
#include "fuzz/targets.hpp"
#include "model/text.hpp"
#include "probe/gpu/selection.hpp"
#include "probe/node_probe.hpp"
#include "support/fake_root.hpp"
#include "support/running_job.hpp"
#include "support/wire_line.hpp"

namespace jobperf::fuzz {
namespace {

// A job's cgroup in both versions, with one process. Files of one form are links to one file.
class KernelFiles {
 public:
  static constexpr std::array forms{"/number", "/process", "/pressure", "/cpus", "/keyed"};

  KernelFiles() {
    link("/number", "/job",
         {"cpuacct.usage", "memory.current", "memory.max", "memory.max_usage_in_bytes", "memory.peak",
          "memory.swap.current", "memory.usage_in_bytes"});
    link("/process", "/proc", {"7/stat", "7/task/7/stat"});
    link("/pressure", "/job", {"cpu.pressure", "io.pressure", "memory.pressure"});
    link("/cpus", "/proc", {"stat"});
    link("/keyed", "/job", {"cpu.stat", "memory.events", "memory.oom_control", "memory.stat"});
    link("/keyed", "/proc/7", {"cmdline", "environ", "io", "smaps_rollup", "status", "task/7/io"});
  }

  FakeRoot root{
      {{"/job/cgroup.procs", "7\n"},
       {"/proc/7/task/7/children", ""},
       {"/proc/1/cgroup", "3:cpuacct,memory:/job/step_0\n"},
       {"/proc/2/cgroup", "0::/job/step_0\n"},
       {"/proc/3/cgroup", ""},
       {"/proc/self/mountinfo",
        "1 1 0:1 / / rw - cgroup cgroup rw,cpuacct,memory\n2 1 0:2 / / rw - cgroup2 cgroup2 rw\n"}}};

 private:
  void link(const char* form, const char* folder, std::initializer_list<const char*> names) const {
    for (const char* name : names)
      std::filesystem::create_symlink(root.path() + form, root.path() + folder + "/" + name);
  }
};

// A text for each form, with a line of = between them.
void read_kernel_files(std::string_view input) {
  static const KernelFiles files;
  const auto texts = sections(input, "\n=\n", KernelFiles::forms.size());
  for (size_t form = 0; form < KernelFiles::forms.size(); ++form)
    put_file(files.root, KernelFiles::forms.at(form), texts[form]);
  for (const int member : {1, 2, 3}) {
    probe::NodeProbe probe({.step_cgroup_prefix = "step_", .step_variable = "STEP", .root_pid = 7},
                           files.root.path(), {.member_pid = member});
    require(probe.place().version == member % 3);
    probe.list_processes_too();
    const Sample sample = probe.sample(probe::Effort::thorough);
    for (const auto& info : metric_table) require(std::isfinite(sample.values[info.metric].value_or(0)));
    require(!probe.describe(sample).method.empty() && probe.detail().processes.size() <= 1);
  }
}

// /proc/PID/cgroup and mountinfo, with a line of = between them.
void locate_cgroup(std::string_view input) {
  static const FakeRoot root(FakeRoot::Files{{"/sys/fs/cgroup/slurm/job_7/step_0/cgroup.procs", ""}});
  const auto texts = sections(input, "\n=\n", 2);
  for (const auto& scope :
       {JobScope{.step_cgroup_prefix = "step_"}, JobScope{.job_cgroup_patterns = {"*/job_?"}}}) {
    const auto place = probe::locate_job_cgroup(texts[0], texts[1], scope, root.path());
    require(place.version == 0 || place.process_folder.starts_with(root.path()));
  }
}

void read_visible_gpus(std::string_view input) {
  const std::vector<probe::GpuIdentity> devices{
      {.uuid = "GPU-aa"}, {.uuid = "MIG-bb", .index = 1, .is_mig = true, .old_name = "MIG-GPU-cc/1/0"}};
  for (size_t count = 0; count < 3; ++count) {
    for (const size_t chosen : probe::select_gpus(devices, std::string(input), count).chosen)
      require(chosen < devices.size());
  }
}

void survives_the_wire(const Sample& sample) {
  const std::string lines = wire::Encoder("n1").encode(sample);
  wire::Decoder decoder;
  std::optional<wire::Message> message;
  for (const auto line : split(lines, '\n')) {
    require(line.size() < wire::max_line_bytes);
    message = decoder.decode(line);
  }
  require(std::get<Sample>(message.value().content).gpus.size() == sample.gpus.size());
}

// Each line as it is, and with the checksum that no mutation would find.
void read_wire(std::string_view input) {
  wire::Decoder decoder;
  RunningJob running(2);
  NodeDetails details;
  for (const auto line : split(input, '\n')) {
    if (line.starts_with(wire::look_request)) require(std::isfinite(wire::parse_look_request(line).seconds));
    auto message = decoder.decode(line);
    if (!message) message = decoder.decode(with_checksum(line));
    if (!message) continue;
    if (const auto* sources = std::get_if<NodeSources>(&message->content))
      running.timeline.begin(message->node, *sources);
    if (const auto* detail = std::get_if<NodeDetail>(&message->content))
      details[message->node] = std::make_shared<NodeDetail>(*detail);
    if (const auto* programs = std::get_if<ProgramList>(&message->content))
      running.timeline.apply(message->node, *programs);
    if (const auto* activity = std::get_if<NodeActivity>(&message->content))
      running.timeline.apply(message->node, std::make_shared<const NodeActivity>(*activity));
    if (const auto* sample = std::get_if<Sample>(&message->content)) {
      survives_the_wire(*sample);
      running.timeline.add(message->node, *sample);
    }
  }
  Report report = running.report(running.timeline.last_time());
  add_details({{running.job.key(), details}}, report);
  show(std::move(report));
}

}  // namespace

Targets node_targets() {
  return {{"cgroup-place", locate_cgroup},
          {"kernel-files", read_kernel_files},
          {"visible-gpus", read_visible_gpus},
          {"wire", read_wire}};
}

}  // namespace jobperf::fuzz
