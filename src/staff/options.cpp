#include "staff/options.hpp"

#include <algorithm>

#include "model/error.hpp"
#include "model/spellings.hpp"
#include "model/text.hpp"

namespace jobperf::staff {

Options::Options(const std::string& command, const std::vector<std::string>& words,
                 const std::vector<std::string_view>& known) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    const size_t equals = word->find('=');
    const std::string flag = word->substr(0, equals);
    if (std::ranges::count(known, *word) > 0 && equals == std::string::npos) {
      values_[flag];
    } else if (std::ranges::count(known, flag + "=") == 0) {
      throw UsageError("'" + *word + "' is not understood; see 'jobperfd " + command + " --help'.");
    } else if (equals == std::string::npos && word + 1 == words.end()) {
      throw UsageError(flag + " needs a value.");
    } else {
      values_[flag] = equals == std::string::npos ? *++word : word->substr(equals + 1);
    }
  }
}

std::string Options::text(const std::string& flag) const {
  return has(flag) ? values_.at(flag) : "";
}

std::string Options::choice(const std::string& flag, const std::vector<std::string>& choices) const {
  std::string chosen = has(flag) ? lower_case(text(flag)) : choices.front();
  if (std::ranges::count(choices, chosen) == 0)
    throw UsageError(flag + " takes one of " + join(choices, ", ") + ", and not '" + text(flag) + "'.");
  return chosen;
}

std::vector<std::string> Options::names(const std::string& flag) const {
  const std::string list = text(flag);
  std::vector<std::string> names;
  for (const auto name : split(list, ',')) names.emplace_back(trim(name));
  if (has(flag) && names.empty()) throw UsageError(flag + " needs a name.");
  return names;
}

size_t Options::count(const std::string& flag, size_t otherwise) const {
  constexpr std::int64_t most = 10'000;
  if (!has(flag)) return otherwise;
  const auto count = parse_integer(text(flag));
  if (!count || *count > most) throw UsageError(flag + " takes a number up to 10000.");
  return static_cast<size_t>(*count);
}

std::optional<double> Options::time(const std::string& flag, double now) const {
  if (!has(flag)) return std::nullopt;
  const auto time = parse_until(text(flag), now);
  if (!time)
    throw UsageError(flag + " takes a date such as 2026-03-01, or an age such as 30d, and not '" +
                     text(flag) + "'.");
  return std::max(*time, 0.0);
}

}  // namespace jobperf::staff
