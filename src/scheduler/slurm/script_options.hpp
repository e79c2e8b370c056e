#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/batch_script.hpp"

namespace jobperf::slurm {

// A script's options as sbatch reads them, each by its long name.
class ScriptOptions {
 public:
  explicit ScriptOptions(BatchScript& script);

  // If the option is given twice, the last value counts.
  std::optional<std::string> value(std::string_view name) const;
  // Changes the value in place, or adds the option on a new line.
  void set(std::string_view name, const std::string& value);
  // How many of "cpu" or "gpu" --tres-per-task asks for.
  double each_task(std::string_view resource) const;
  // --exclusive=user and =mcs only keep others off the nodes.
  bool takes_whole_nodes() const;
  bool is_heterogeneous() const { return is_heterogeneous_; }

 private:
  struct Option {
    std::string name;
    BatchScript::Word* word;  // that holds its value
    size_t value_start;
  };

  void read(const std::vector<BatchScript::Word*>& words);

  BatchScript* script_;
  std::vector<Option> options_;
  bool is_heterogeneous_ = false;
};

}  // namespace jobperf::slurm
