#include <filesystem>

#include "model/text.hpp"
#include "os/system.hpp"
#include "scheduler/submission.hpp"

namespace jobperf {

Submission read_qsub_line(const std::vector<std::string>& words) {
  using From = Submission::From;
  constexpr std::string_view switch_letters = "fGhIVXz";
  Submission line{.directive_prefix = os::environment_variable("PBS_DPREFIX")};
  auto word = words.begin();
  for (; word != words.end() && word->starts_with('-') && *word != "-" && *word != "--"; ++word) {
    const size_t letter = word->find_first_not_of(switch_letters, 1);
    if (word->starts_with("--") || contains(word->substr(0, letter), "I")) return {.from = From::nowhere};
    line.options.push_back(*word);
    if (letter == std::string::npos) continue;
    const bool names_prefix = (*word)[letter] == 'C';
    std::string value = word->substr(letter + 1);
    if (value.empty() && word + 1 != words.end()) value = line.options.emplace_back(*++word);
    if (names_prefix) line.directive_prefix = value;
  }
  if (word == words.end()) return line;
  if (*word == "--" && word + 1 != words.end()) {
    line.from = From::command;
    line.arguments.assign(word + 1, words.end());
  } else if (*word == "--" || word + 1 != words.end()) {
    line.from = From::nowhere;
  } else if (*word != "-") {
    line.from = From::file;
    line.script = *word;
    line.file_name = std::filesystem::path(*word).filename();
  }
  return line;
}

}  // namespace jobperf
