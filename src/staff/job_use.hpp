#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "model/job.hpp"
#include "model/run_spans.hpp"
#include "scheduler/scheduler.hpp"
#include "staff/site_database.hpp"

namespace jobperf::staff {

// Of one resource. What was not measured is neither used nor wasted.
struct Hours {
  double held = 0;
  double measured = 0;  // a part of those held
  double used = 0;
  double wasted = 0;

  void add(const Hours& other);
  Figure used_percent() const {
    return measured > 0 ? Figure(used / measured * 100) : Absent{"nothing was measured"};
  }
  Figure measured_percent() const {
    return held > 0 ? Figure(measured / held * 100) : Absent{"none was held"};
  }
};

struct Use {
  double jobs = 0;
  Hours cpu;
  Hours memory;
  Hours gpu;

  void add(const Use& other);
};

struct ResourceInfo {
  const char* key;
  const char* name;
  const char* unit;
  const char* unit_key;
  Hours Use::* hours;
  config::WasteLimit config::Notify::* limit;
  Figure Resources::* amount;
};

inline constexpr std::array resource_table{
    ResourceInfo{"cpu", "CPU", "core-hours", "core_hours", &Use::cpu, &config::Notify::cpu,
                 &Resources::cores},
    ResourceInfo{"memory", "memory", "GiB-hours", "gib_hours", &Use::memory, &config::Notify::memory,
                 &Resources::memory_bytes},
    ResourceInfo{"gpu", "GPU", "GPU-hours", "gpu_hours", &Use::gpu, &config::Notify::gpu, &Resources::gpus}};

// One job on all its nodes, as far as it lies within a period.
struct JobUse {
  std::string raw_id;
  std::string cluster;
  std::string user;
  std::string account;
  std::string partition;
  Span run;
  Use use;
  bool is_complete = true;  // it has ended, and jobperfd saw all of it
  bool lacks_size = false;  // on some node, its cores or its memory limit are not known
  // From the scheduler; empty until it has been asked, or if it has forgotten the job.
  std::string id;
  std::string name;

  const std::string& label() const { return id.empty() ? raw_id : id; }
  bool is(const Job& job) const;
};

struct Selection {
  Span period;
  std::vector<std::string> users;  // an empty list lets all pass
  std::vector<std::string> accounts;
  std::vector<std::string> partitions;
  std::vector<std::string> clusters;
  bool takes_snapshots = false;  // of the jobs that have no row: they run, or their node has died
};

// It holds one job at a time, however many there are. Throws SqlError.
void visit_job_use(SqlConnection& database, const Selection& selection,
                   const std::function<void(const JobUse&)>& visit);

// Keeps the `count` jobs that have wasted most of that resource, the worst first.
void keep_if_among_worst(const JobUse& job, Hours Use::* hours, size_t count, std::vector<JobUse>& worst);

// Fills in their ids and names, with one question for hundreds. `also` gets the scheduler's word on each.
// Throws Error.
void name_jobs(Scheduler& scheduler, const std::vector<JobUse*>& jobs,
               const std::function<void(const JobUse&, const Job&)>& also = {});

}  // namespace jobperf::staff
