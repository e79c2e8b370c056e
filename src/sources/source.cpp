#include "sources/source.hpp"

namespace jobperf::sources {

Gather gather_from(const Context& context) {
  const auto sources = std::make_shared<std::vector<std::unique_ptr<Source>>>();
#define JOBPERF_ADD_SOURCE(name) sources->push_back(name##_source(context));
  JOBPERF_SOURCES(JOBPERF_ADD_SOURCE)
  return [sources](const Subject& subject) {
    std::vector<Evidence> all;
    for (const auto& source : *sources) {
      if (auto evidence = source->evidence_of(subject)) all.push_back(std::move(*evidence));
    }
    return all;
  };
}

}  // namespace jobperf::sources
