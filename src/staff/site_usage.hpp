#pragma once

#include <array>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "staff/job_use.hpp"
#include "view/style.hpp"

namespace jobperf::staff {

struct Grouping {
  const char* key;
  const char* title;
  std::string JobUse::* name;
};

inline constexpr std::array groupings{Grouping{"user", "User", &JobUse::user},
                                      Grouping{"account", "Account", &JobUse::account},
                                      Grouping{"partition", "Partition", &JobUse::partition}};

using NamedUse = std::pair<std::string, Use>;

// What `jobperfd usage` tells.
struct SiteUsage {
  Span period;
  size_t most_worst_jobs = 10;
  Hours Use::* order = &Use::cpu;
  Use total;
  double jobs_without_size = 0;
  std::array<std::map<std::string, Use>, groupings.size()> groups;
  std::array<std::vector<JobUse>, resource_table.size()> worst_jobs;

  void add(const JobUse& job);
  // Those with the most waste first.
  std::vector<NamedUse> sorted(size_t grouping) const;
  // What a reader must know of the figures, in sentences.
  std::vector<std::string> notes() const;
};

std::string usage_text(const SiteUsage& usage, const view::Style& style);
std::string usage_html(const SiteUsage& usage);
std::string usage_csv(const SiteUsage& usage);
std::string usage_json(const SiteUsage& usage);

// A table of those jobs, with what they held and wasted of that resource.
std::string worst_jobs_text(const std::vector<JobUse>& jobs, const ResourceInfo& resource, bool with_users,
                            const view::Style& style);

}  // namespace jobperf::staff
