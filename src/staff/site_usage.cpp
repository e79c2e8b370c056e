#include "staff/site_usage.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace jobperf::staff {

void SiteUsage::add(const JobUse& job) {
  total.add(job.use);
  if (job.lacks_size) ++jobs_without_size;
  for (size_t index = 0; index < groupings.size(); ++index)
    groups.at(index)[job.*groupings.at(index).name].add(job.use);
  for (size_t index = 0; index < resource_table.size(); ++index)
    keep_if_among_worst(job, resource_table.at(index).hours, most_worst_jobs, worst_jobs.at(index));
}

std::vector<NamedUse> SiteUsage::sorted(size_t grouping) const {
  std::vector<NamedUse> rows(groups.at(grouping).begin(), groups.at(grouping).end());
  std::ranges::stable_sort(rows, std::greater(),
                           [&](const NamedUse& row) { return (row.second.*order).wasted; });
  return rows;
}

std::vector<std::string> SiteUsage::notes() const {
  std::vector<std::string> notes{
      "Only what was measured counts as used or wasted. A job's memory counts as used up to its peak.",
      "A job is missing here if jobperfd never heard of it. Time spent suspended counts as wasted."};
  if (jobs_without_size > 0)
    notes.push_back("The cores or the memory limit of " + counted(jobs_without_size, "job") +
                    " are not known on some node, so those hours are left out.");
  return notes;
}

}  // namespace jobperf::staff
