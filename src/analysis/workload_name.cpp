#include "analysis/workload_name.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "model/job_id.hpp"
#include "model/text.hpp"

namespace jobperf {
namespace {

bool is_a_digit(char letter) {
  return letter >= '0' && letter <= '9';
}
bool is_small_letter(char letter) {
  return letter >= 'a' && letter <= 'z';
}
bool is_capital(char letter) {
  return letter >= 'A' && letter <= 'Z';
}
bool belongs_to_a_word(char letter) {
  return is_a_digit(letter) || is_small_letter(letter) || is_capital(letter) ||
         static_cast<unsigned char>(letter) >= 0x80;
}

// As both workflow managers' languages demand of a rule or process.
bool is_identifier(std::string_view text) {
  return !text.empty() && !is_a_digit(text.front()) &&
         std::ranges::all_of(text, [](char letter) { return belongs_to_a_word(letter) || letter == '_'; });
}

std::optional<std::string_view> between(std::string_view text, std::string_view start, std::string_view end) {
  if (text.size() < start.size() + end.size() || !text.starts_with(start) || !text.ends_with(end))
    return std::nullopt;
  return text.substr(start.size(), text.size() - start.size() - end.size());
}

// Empty unless the text ends in the separator and a number.
std::string_view before_number(std::string_view text, char separator) {
  const size_t at = text.rfind(separator);
  return at != std::string_view::npos && parse_integer(text.substr(at + 1)) ? text.substr(0, at) : "";
}

bool ends_with_uuid(std::string_view name) {
  constexpr std::string_view shape = "00000000-0000-0000-0000-000000000000";
  const auto fits = [](char letter, char wanted) {
    return wanted == '-' ? letter == '-' : is_a_digit(letter) || (letter >= 'a' && letter <= 'f');
  };
  return name.size() >= shape.size() &&
         std::ranges::equal(name.substr(name.size() - shape.size()), shape, fits);
}

std::string_view snakemake_rule_of(const Job& job) {
  if (const auto rest = between(job.name, "snakejob.", ".sh")) return before_number(*rest, '.');
  if (const auto rest = between(job.name, "snakejob_", "")) return before_number(*rest, '_');
  if (auto rest = between(job.name, "smk-", "")) return take_until(*rest, '-');
  // Snakemake 8 names all of a run's jobs alike.
  const auto rest = ends_with_uuid(job.name) ? between(job.comment, "rule_", "") : std::nullopt;
  return rest ? rest->substr(0, rest->find("_wildcards_")) : "";
}

// Its jobs are called nf-PROCESS_(TAG). For PBS it drops the brackets, and keeps 15 characters.
std::optional<WorkloadName> nextflow_process_of(const Job& job) {
  constexpr size_t longest_on_pbs = 15;
  const auto rest = between(job.name, "nf-", "");
  if (!rest) return std::nullopt;
  const size_t bracket = rest->find("_(");
  std::string process(rest->substr(0, bracket));
  bool is_cut_short = false;
  if (bracket == std::string_view::npos && job.engine == "pbs") {
    is_cut_short = job.name.size() >= longest_on_pbs;
    const size_t tag = process.rfind('_');
    if (tag != std::string::npos && std::ranges::any_of(process.substr(tag), is_a_digit)) process.erase(tag);
  }
  if (!is_identifier(process)) return std::nullopt;
  return WorkloadName{.name = process, .kind = WorkloadKind::nextflow_process, .is_cut_short = is_cut_short};
}

bool says_nothing(std::string_view name) {
  constexpr auto defaults =
      std::to_array<std::string_view>({"", "(null)", "wrap", "sbatch", "allocation", "interactive", "bash",
                                       "sh", "zsh", "csh", "tcsh", "STDIN"});
  return std::ranges::count(defaults, name) > 0 || ends_with_uuid(name);
}

// The first word is the program's, as in "bowtie2_S1", unless it looks like the sample in "S1_bowtie".
bool is_sample_or_number(std::string_view word, std::string_view word_before) {
  const bool has_digit = std::ranges::any_of(word, is_a_digit);
  const bool is_sample = word.starts_with("sample") && word.size() > 6 && !is_small_letter(word[6]);
  if (word_before.empty()) return is_sample || (has_digit && std::ranges::none_of(word, is_small_letter));
  return has_digit || is_sample || lower_case(word_before) == "sample" || word == "chrX" || word == "chrY" ||
         word == "chrM" || (word.size() == 1 && is_capital(word.front()));
}

std::string pattern_of_words(std::string_view name, bool keeps_first_word) {
  std::string pattern;
  std::string_view word_before;
  bool follows_a_star = false;
  for (std::string_view rest = name; !rest.empty();) {
    const auto take_while = [&](bool in_word) {
      const auto* end =
          std::ranges::find_if(rest, [&](char letter) { return belongs_to_a_word(letter) != in_word; });
      const std::string_view taken(rest.begin(), end);
      rest.remove_prefix(taken.size());
      return taken;
    };
    const std::string_view separator = take_while(false);
    const std::string_view word = take_while(true);
    const bool varies =
        !word.empty() && !(keeps_first_word && word_before.empty()) && is_sample_or_number(word, word_before);
    // One star stands for several such words, as in "0.25" or "S1_L001".
    if (!varies || !follows_a_star) pattern += separator;
    for (const char letter : varies ? std::string_view("0") : word) {
      if (!is_a_digit(letter)) {
        pattern += letter;
      } else if (!pattern.ends_with('*')) {
        pattern += '*';
      }
    }
    follows_a_star = varies;
    word_before = word;
  }
  return pattern;
}

}  // namespace

std::string_view name_of(WorkloadKind kind) {
  constexpr auto names =
      std::to_array<std::string_view>({"snakemake-rule", "nextflow-process", "array", "name", "unnamed"});
  return names.at(static_cast<size_t>(kind));
}

std::string name_pattern(std::string_view name) {
  constexpr size_t longest_bytes = 1024;
  if (name.size() > longest_bytes) return std::string(name);
  const std::string pattern = pattern_of_words(name, false);
  return pattern == "*" ? pattern_of_words(name, true) : pattern;
}

WorkloadName workload_of(const Job& job) {
  WorkloadName workload{.name = job.name};
  const std::string number = parent_id(job.id);
  const std::string part = short_id(job.id).substr(number.size());
  if (const auto rule = snakemake_rule_of(job); is_identifier(rule)) {
    workload = {.name = std::string(rule), .kind = WorkloadKind::snakemake_rule};
  } else if (auto process = nextflow_process_of(job)) {
    workload = std::move(*process);
  } else if (part.starts_with('_') || contains(job.id, "[")) {
    workload.kind = WorkloadKind::array;
    workload.array_id = whole_id(job.id);
  } else if (says_nothing(job.name)) {
    workload.kind = WorkloadKind::unnamed;
  } else {
    // The components of a heterogeneous job share a name, and each has a request of its own.
    workload.name = name_pattern(job.name) + (part.starts_with('+') ? part : "");
  }
  workload.user = job.user;
  return workload;
}

}  // namespace jobperf
