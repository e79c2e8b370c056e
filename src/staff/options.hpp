#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jobperf::staff {

// The words after one of the administrators' commands. Every call throws UsageError.
class Options {
 public:
  // In `known`, a flag that takes a value is followed by "=".
  Options(const std::string& command, const std::vector<std::string>& words,
          const std::vector<std::string_view>& known);

  bool has(const std::string& flag) const { return values_.contains(flag); }
  // Empty if it was not given.
  std::string text(const std::string& flag) const;
  // The first of the choices if it was not given.
  std::string choice(const std::string& flag, const std::vector<std::string>& choices) const;
  std::vector<std::string> names(const std::string& flag) const;
  size_t count(const std::string& flag, size_t otherwise) const;
  std::optional<double> time(const std::string& flag, double now) const;

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace jobperf::staff
