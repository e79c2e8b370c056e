#include "sources/source.hpp"

#include <algorithm>

#include "model/text.hpp"
#include "os/system.hpp"

namespace jobperf::sources {
namespace {

// Where the site itself saw nearly all of another user's job, what that user could have changed is not
// needed.
void prefer_the_sites_word(std::vector<Evidence>& all) {
  constexpr double nearly_all = 0.9;
  const auto saw_enough = [](const NodeEvidence& node) { return node.sampled_coverage >= nearly_all; };
  const auto scraped = std::ranges::find(all, "prometheus", &Evidence::origin);
  if (scraped != all.end() && std::ranges::all_of(scraped->nodes, saw_enough))
    std::erase_if(all, [](const Evidence& evidence) { return evidence.custody == Custody::jobs_owner; });
}

}  // namespace

bool is_own(const Job& job) {
  if (job.uid) return job.uid == os::user_id();
  static const std::string name = lower_case(os::user_name(os::user_id()));
  return lower_case(job.user) == name;
}

Gather gather_from(const Context& context) {
  const auto sources = std::make_shared<std::vector<std::unique_ptr<Source>>>();
#define JOBPERF_ADD_SOURCE(name) sources->push_back(name##_source(context));
  JOBPERF_SOURCES(JOBPERF_ADD_SOURCE)
  return [sources](const Subject& subject) {
    std::vector<Evidence> all;
    for (const auto& source : *sources) {
      if (auto evidence = source->evidence_of(subject)) all.push_back(std::move(*evidence));
    }
    prefer_the_sites_word(all);
    return all;
  };
}

}  // namespace jobperf::sources
