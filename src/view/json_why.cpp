// A report's "programs" and "why".

#include "view/json_object.hpp"

namespace jobperf::view {
namespace {

Json program_json(const Program& program, Object object) {
  object.set("name", program.name);
  object.figure("processes", program.processes);
  object.figure("cpu_seconds", program.cpu_seconds());
  object.figure("cpu_user_seconds", program.user_seconds);
  object.figure("cpu_system_seconds", program.system_seconds);
  object.figure("memory_peak_bytes", program.memory_peak_bytes);
  object.set("first_time", format_rfc3339(program.first_time));
  object.set("last_time", format_rfc3339(program.last_time));
  return object.take();
}

Json time_json(const TimeSplit& time, bool has_stacks, const std::string& path, Reasons& reasons) {
  Object object(path + ".time", reasons);
  for (const auto& info : doing_table) {
    const bool is_seen = has_stacks || (info.metric != Doing::mpi && info.metric != Doing::thread_wait);
    object.figure(std::string(info.name) + "_percent",
                  is_seen ? Figure(std::round(time.share(info.metric) * 1000) / 10)
                          : Absent{"without stacks it counts as computing"});
  }
  return object.take();
}

Json cause_json(const Cause& cause, Object object) {
  object.set("id", cause.id);
  object.set("title", cause.title);
  object.set("ranks", cause.ranks);
  object.set("message", cause.evidence + " " + cause.remedy);
  return object.take();
}

Json why_json(const Why& why, Reasons& reasons) {
  Object object("why", reasons);
  object.figure("seconds", std::round(why.seconds * 10) / 10);
  object.set("end_time", format_rfc3339(why.end_time));
  object.set("method", why.has_stacks ? "stacks" : "proc");
  object.set("time", time_json(why.time, why.has_stacks, "why", reasons));
  object.set("causes", list_json("why.causes", why.causes, cause_json, reasons));
  Json groups = Json::array();
  for (const auto& group : why.groups) groups.push_back(group.text);
  object.set("groups", std::move(groups));
  size_t index = 0;
  const auto rank_json = [&](const LookedProcess& process, Object rank) {
    const ProcessActivity& own = *process.activity;
    rank.figure("rank", {own.rank, "the process has no rank"});
    rank.set("node", process.node->name);
    rank.set("pid", own.pid);
    rank.set("name", own.name);
    rank.set("time", time_json(own.time, why.has_stacks, "why.ranks." + std::to_string(index++), reasons));
    rank.text("call", process.doing() == Doing::mpi || own.function.empty() ? own.mpi_call : own.function,
              "no stack of it was sampled");
    return rank.take();
  };
  object.set("ranks", list_json("why.ranks", why.processes, rank_json, reasons));
  object.set("notes", why.notes);
  return object.take();
}

}  // namespace

void add_programs_and_why_json(const Report& report, Json& json, Reasons& reasons) {
  json["programs"] = list_json("programs", report.programs, program_json, reasons);
  json["why"] = report.why ? why_json(*report.why, reasons) : nullptr;
  if (!report.why)
    reasons["why"] = report.kind == JobKind::array ? "see its parts" : "'jobperf why' has not looked at it";
}

}  // namespace jobperf::view
