#pragma once

#include <optional>
#include <string>

#include "probe/process_scanner.hpp"
#include "probe/procfs.hpp"

namespace jobperf::probe {

// Anonymous memory arrives only through page faults. So their number bounds what a job can have held between
// two looks.
class PageFaults {
 public:
  struct Counts {
    double all = 0;
    double huge = 0;
  };

  explicit PageFaults(const std::string& root);

  // The most that so many faults can have brought in.
  double bytes(Counts faults) const;
  bool has_huge_pages() const { return has_huge_pages_; }
  // Those of the whole node since the last call, for where the job's own are not counted.
  std::optional<Counts> on_the_node();

 private:
  Procfs procfs_;
  bool has_huge_pages_ = false;
  double ordinary_fault_bytes_;
  std::optional<Counts> node_counts_;
};

// Before the first look, nothing counted a job's huge pages. But each is in the mark of a living process, or
// took an ended one CPU time to clear.
double most_huge_faults_of_ended(const ProcessScan& scan);
double most_huge_faults_of_living(const Procfs& procfs, const ProcessScan& scan);

}  // namespace jobperf::probe
