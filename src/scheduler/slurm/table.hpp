#pragma once

#include <functional>
#include <string_view>
#include <vector>

namespace jobperf::slurm {

// One row of a table, by the names in its header.
class Row {
 public:
  Row(const std::vector<std::string_view>& names, const std::vector<std::string_view>& values)
      : names_(&names), values_(&values) {}

  // Empty if the table has no such column.
  std::string_view operator[](std::string_view name) const;

 private:
  const std::vector<std::string_view>* names_;
  const std::vector<std::string_view>* values_;
};

// Reads the output of `sacct --parsable`, `sstat --parsable` and the like. Slurm escapes nothing, so fields
// are counted rather than lines; with a trailing delimiter, the last field may even hold the delimiter.
// Lines before the header, which starts with "JobID", are passed over.
void read_table(std::string_view text, char delimiter, const std::function<void(const Row&)>& visit);

}  // namespace jobperf::slurm
