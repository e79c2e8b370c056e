#include "model/job_query.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <string_view>

#include "model/job_id.hpp"
#include "model/text.hpp"

namespace jobperf {
namespace {

// fnmatch takes a byte for a letter here. So each letter of several bytes becomes one byte: one of its own if
// the pattern has that letter, and else one that all others share.
std::string in_single_bytes(std::string_view text, std::vector<std::string_view>& letters,
                            bool adds_letters) {
  constexpr size_t first_code = 0x80;
  constexpr size_t most_letters = 0x7F;
  const auto continues = [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == first_code; };
  std::string bytes;
  while (!text.empty()) {
    const bool is_ascii = static_cast<unsigned char>(text.front()) < first_code;
    const auto length =
        is_ascii ? 1 : std::find_if_not(text.begin() + 1, text.end(), continues) - text.begin();
    const auto letter = text.substr(0, static_cast<size_t>(length));
    text.remove_prefix(letter.size());
    const auto place = static_cast<size_t>(std::ranges::find(letters, letter) - letters.begin());
    if (!is_ascii && adds_letters && place == letters.size() && place < most_letters)
      letters.push_back(letter);
    bytes += is_ascii ? letter.front() : static_cast<char>(first_code + place);
  }
  return bytes;
}

bool fits_pattern(std::string_view name, std::string_view pattern) {
  std::vector<std::string_view> letters;
  const std::string narrow_pattern = in_single_bytes(pattern, letters, true);
  return fnmatch(narrow_pattern.c_str(), in_single_bytes(name, letters, false).c_str(), 0) == 0;
}

}  // namespace

bool JobQuery::matches(const Job& job) const {
  const auto lets_pass = [](const std::vector<std::string>& wanted, const auto& fits) {
    return wanted.empty() || std::ranges::any_of(wanted, fits);
  };
  const auto is = [](const std::string& value) {
    return [&value](const std::string& one) { return one == value; };
  };
  // Slurm's database keeps these names in lower case.
  const auto is_in_any_case = [](const std::string& value) {
    return [&value](const std::string& one) { return lower_case(one) == lower_case(value); };
  };
  const auto fits_name = [&](const std::string& pattern) {
    return pattern == job.name || fits_pattern(job.name, pattern);
  };
  const auto names_it = [&](const std::string& id) { return id == job.raw_id || names_job(id, job.id); };
  const bool had_begun = !until_time || (job.start_time ? job.start_time : job.submit_time) < until_time;
  return had_begun && (!job.end_time || job.end_time >= since_time) &&
         lets_pass(users, is_in_any_case(job.user)) && lets_pass(accounts, is_in_any_case(job.account)) &&
         lets_pass(partitions, is(job.partition)) && lets_pass(states, is(job.state)) &&
         lets_pass(names, fits_name) && lets_pass(ids, names_it);
}

}  // namespace jobperf
