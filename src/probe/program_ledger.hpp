#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/programs.hpp"
#include "probe/process_scanner.hpp"

namespace jobperf::probe {

// Adds up a job's processes by their names, from scans that come at uneven times.
class ProgramLedger {
 public:
  struct Totals {
    double time = 0;
    double cpu_seconds = 0;  // of the whole job, which has the last moments of processes that have ended
    double held_bytes = 0;   // of the whole job, with shared pages counted once
  };

  void add(const Procfs& procfs, const ProcessScan& scan, const Totals& totals);
  // Whether a program is so young that much of its life may have passed since the last scan.
  bool is_due(double time) const;
  double scanned_cpu_seconds() const { return last_.cpu_seconds; }

  // The programs that have changed much since they were last told, or with `all` at all. Empty if none has.
  std::optional<ProgramList> take_news(bool all);

 private:
  struct Member {
    ProcessStat stat;
    ProcessMemory memory;
    double mapped_peak_bytes = 0;
    double cores = 0;  // how much it was using when it was last seen
  };
  using Members = std::map<int, Member>;  // by pid
  struct Entry {
    Program program;
    Program told;
  };

  Program& program_of(const ProcessStat& process, double first_time);
  double add_cpu(Member& member, const Member* before, double time);
  void add_last_moments(const Members& ended, double unseen_seconds, double time);
  void add_memory(double held_bytes);

  Members members_;
  std::map<std::string, Entry> entries_;
  Totals last_;
  double youngest_start_time_ = 0;
  double cpu_seconds_ = 0;
  double system_seconds_ = 0;
  double told_cpu_seconds_ = 0;
  double boot_time_ = os::boot_time() + (os::now() - os::system_time());  // by the samples' clock
};

}  // namespace jobperf::probe
