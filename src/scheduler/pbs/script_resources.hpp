#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/batch_script.hpp"

namespace jobperf::pbs {

// What a script asks for with -l, in lists such as "select=1:ncpus=4,walltime=1:00:00".
class ScriptResources {
 public:
  explicit ScriptResources(BatchScript& script);

  // If the resource is given twice, the last value counts.
  std::optional<std::string> value(std::string_view name) const;
  // Changes the value in place, or adds the resource on a new line.
  void set(std::string_view name, const std::string& value);

 private:
  struct Place {
    BatchScript::Word* word;
    size_t start;
    size_t length;
  };
  std::optional<Place> find(std::string_view name) const;

  BatchScript* script_;
  std::vector<BatchScript::Word*> lists_;
};

}  // namespace jobperf::pbs
