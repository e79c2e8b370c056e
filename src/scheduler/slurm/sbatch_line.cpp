#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "model/text.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "scheduler/submission.hpp"

namespace jobperf {
namespace {

// Of Slurm 22.05 to 26.05. An option whose value is optional takes it only after "=".
constexpr std::string_view sbatch_switches =
    "consolidate-segments contiguous exclusive external get-user-env help hold ignore-pbs nice no-kill "
    "no-requeue oom-kill-step overcommit oversubscribe parsable propagate quiet reboot requeue resv-ports "
    "spread-job spread-segments stepmgr test-only usage use-min-nodes verbose version wait";
constexpr std::string_view sbatch_switch_letters = "HhOQsVvW";
constexpr std::string_view sbatch_options_with_values =
    "account acctg-freq array batch bbf begin chdir cluster-constraint clusters comment constraint "
    "container-id "
    "container-type context core-spec cores-per-socket cpu-freq cpus-per-gpu cpus-per-task deadline "
    "delay-boot "
    "dependency distribution error exclude export-file extra-node-info gid gpu-bind gpu-freq gpus-per-node "
    "gpus-per-socket gpus-per-task gres-flags hint input job-name kill-on-invalid-dep licenses mail-type "
    "mail-user mcs-label mem-bind mem-per-cpu mem-per-gpu mem-update mincpus network nodefile nodelist nodes "
    "ntasks-per-core ntasks-per-gpu ntasks-per-node ntasks-per-socket ntasks-per-tres open-mode output "
    "partition "
    "power prefer priority profile qos reservation resources segment signal sockets-per-node switches "
    "tasks-per-node thread-spec threads-per-core time-min tmp tres-bind tres-per-task uid wait-all-nodes "
    "wckey "
    "wrap";

// sbatch accepts the start of a name.
bool abbreviates_one_of(std::string_view names, std::string_view typed) {
  return std::ranges::any_of(split(names, ' '),
                             [&](std::string_view name) { return name.starts_with(typed); });
}

// As sbatch does it: in the job's folder, then in PATH, and then here.
std::string find_script(const std::string& name, const std::string& job_folder) {
  if (name.starts_with('.') || name.starts_with('/')) return name;
  const std::string folders = job_folder + ":" + os::environment_variable("PATH");
  for (const auto folder : split(folders, ':')) {
    std::string path = std::string(folder) + "/" + name;
    std::error_code missing;
    if (std::filesystem::is_regular_file(path, missing)) return path;
  }
  return name;
}

struct SbatchOption {
  std::string name;  // without dashes; of a row of letters, the one that takes a value
  std::optional<std::string> value;
  size_t words = 1;
};

SbatchOption read_sbatch_option(const std::vector<std::string>& words, size_t index,
                                const std::string& folder) {
  const std::string& word = words[index];
  const bool is_last = index + 1 == words.size();
  if (!word.starts_with("--")) {
    const size_t letter = word.find_first_not_of(sbatch_switch_letters, 1);
    if (letter == std::string::npos || word[letter] == 'k') return {word.substr(1)};
    if (letter + 1 < word.size() || is_last) return {word.substr(letter, 1), word.substr(letter + 1)};
    return {word.substr(letter), words[index + 1], 2};
  }
  const size_t equals = word.find('=');
  const std::string name = word.substr(2, equals - 2);
  if (equals != std::string::npos) return {name, word.substr(equals + 1)};
  if (is_last || abbreviates_one_of(sbatch_switches, name)) return {name};
  const std::string& next = words[index + 1];
  // Plugins and later releases add options, with and without values. The next word tells which it is.
  if (!abbreviates_one_of(sbatch_options_with_values, name) &&
      (next.starts_with('-') || os::file_starts_with(find_script(next, folder), "#!")))
    return {name};
  return {name, next, 2};
}

}  // namespace

Submission read_sbatch_line(const std::vector<std::string>& words) {
  using From = Submission::From;
  Submission line;
  std::string job_folder = ".";
  bool starts_no_script = false;
  size_t index = 0;
  // A colon separates the components of a heterogeneous job.
  while (index < words.size() &&
         (words[index] == ":" || (words[index].starts_with('-') && words[index] != "-"))) {
    if (words[index] == "--") {
      ++index;
      break;
    }
    const SbatchOption option =
        words[index] == ":" ? SbatchOption() : read_sbatch_option(words, index, job_folder);
    const auto is = [&](std::string_view name) {
      return option.name.size() > 1 && name.starts_with(option.name);
    };
    if ((option.name == "D" || is("chdir")) && option.value) job_folder = *option.value;
    starts_no_script = starts_no_script || option.name == "h" || option.name == "V" || is("help") ||
                       is("usage") || option.name == "version" || option.name == "external";
    if (is("wrap") && option.value) {
      // sbatch reads no directives in such a script.
      line = {.from = From::text, .options = std::move(line.options), .file_name = "wrap"};
      line.script = "#!/bin/sh\n# This script was created by sbatch --wrap.\n\n" + *option.value + "\n";
      line.options.emplace_back("--ignore-pbs");
    } else {
      for (size_t word = 0; word < option.words; ++word) line.options.push_back(words[index + word]);
    }
    index += option.words;
  }
  if (starts_no_script || (index < words.size() && line.from == From::text)) return {.from = From::nowhere};
  if (index == words.size()) return line;
  line.from = From::file;
  line.script = find_script(words[index], job_folder);
  line.file_name = std::filesystem::path(line.script).filename();
  line.arguments.assign(words.begin() + static_cast<std::ptrdiff_t>(index) + 1, words.end());
  return line;
}

}  // namespace jobperf
