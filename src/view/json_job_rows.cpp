#include "view/json_job_rows.hpp"

#include "analysis/tally.hpp"
#include "analysis/waiting.hpp"
#include "model/text.hpp"
#include "view/json_object.hpp"

namespace jobperf::view {

void JobRowsJson::add(const Report& report) {
  const Job& job = report.job;
  if (job.has_ended()) ended_.emplace(job.id, job.submit_time);
  const Tally tally = tally_of(report);
  const auto waiting = why_it_waits(report);
  Reasons unused;
  Object row("", unused);
  row.set("job_id", job.id);
  row.set("name", job.name);
  row.set("user", job.user);
  row.set("state", job.state);
  row.set("ended", job.has_ended());
  row.set("workload_id", workload_ids_.try_emplace(workload_of(job), workload_ids_.size()).first->second);
  row.set("level", name_of(report.verdict.level));
  row.set("verdict", waiting ? waiting->why : report.verdict.message);
  row.time("start_time", job.start_time, "");
  row.figure("walltime_seconds", report.used.walltime_seconds);
  row.figure("cores", job.requested.cores);
  row.figure("memory_bytes", job.requested.memory_bytes);
  row.figure("cpu_percent", tally.cpu.ratio(100));
  row.figure("memory_percent", tally.memory.ratio(100));
  row.figure("gpu_percent", tally.gpu.ratio(100));
  row.figure("unused_core_hours", tally.unused_core_hours);
  row.figure("coverage_percent",
             job.has_started()
                 ? Figure(std::min(report.used.cpu().coverage, report.used.memory_peak().coverage) * 100)
                 : Figure());
  rows_.append(rows_.empty() ? "" : ",").append(trim(dump(row.take(), JsonLayout::one_line)));
}

std::string JobRowsJson::finish(const std::vector<Listed>& workloads,
                                const std::vector<std::string>& problems) const {
  Json list = Json::array();
  for (const auto& row : workloads) {
    list.push_back(workload_json(*row.workload));
    list.back()["id"] = workload_ids_.at(row.workload->name);
  }
  return R"({"jobs":[)" + rows_ + R"(],"workloads":)" + dump(list, JsonLayout::one_line) + R"(,"problems":)" +
         dump(problems, JsonLayout::one_line) + "}\n";
}

}  // namespace jobperf::view
