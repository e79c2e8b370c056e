#include "scheduler/slurm/script_options.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "model/text.hpp"

namespace jobperf::slurm {
namespace {

// sbatch accepts any unambiguous prefix of an option's name.
std::string full_name(std::string_view typed) {
  constexpr auto abbreviations =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"cpus-per-t", "cpus-per-task"},
                                                                    {"cpus-per-g", "cpus-per-gpu"},
                                                                    {"mem-per-c", "mem-per-cpu"},
                                                                    {"mem-per-g", "mem-per-gpu"},
                                                                    {"ntasks-per-n", "ntasks-per-node"},
                                                                    {"ntasks-per-g", "ntasks-per-gpu"},
                                                                    {"ntasks-per-s", "ntasks-per-socket"},
                                                                    {"gpus-per-n", "gpus-per-node"},
                                                                    {"gpus-per-s", "gpus-per-socket"},
                                                                    {"gpus-per-t", "gpus-per-task"},
                                                                    {"tres-p", "tres-per-task"},
                                                                    {"sock", "sockets-per-node"},
                                                                    {"minc", "mincpus"},
                                                                    {"ig", "ignore-pbs"},
                                                                    {"time-m", "time-min"},
                                                                    {"exclus", "exclusive"}});
  for (const auto& [shortest, name] : abbreviations) {
    if (typed.starts_with(shortest) && name.starts_with(typed)) return std::string(name);
  }
  if (typed.starts_with("ntasks-per-t")) return "ntasks-per-gpu";
  return typed == "tasks-per-node" ? "ntasks-per-node" : std::string(typed);
}

std::string long_name(char letter) {
  const std::map<char, std::string> names{{'c', "cpus-per-task"}, {'G', "gpus"},   {'J', "job-name"},
                                          {'N', "nodes"},         {'n', "ntasks"}, {'p', "partition"},
                                          {'t', "time"}};
  return names.contains(letter) ? names.at(letter) : std::string{letter};
}

bool separates_components(std::string_view word) {
  return lower_case(word) == "hetjob" || lower_case(word) == "packjob";
}

}  // namespace

ScriptOptions::ScriptOptions(BatchScript& script) : script_(&script) {
  std::vector<BatchScript::Word*> words;
  for (auto* line : script.directives()) {
    for (auto& word : *line) words.push_back(&word);
  }
  read(words);
}

void ScriptOptions::read(const std::vector<BatchScript::Word*>& words) {
  constexpr std::string_view letters_without_value = "HhkOQsVvW";
  for (size_t index = 0; index < words.size(); ++index) {
    const std::string_view text = words[index]->text;
    const size_t dash = text.find_first_not_of("\"'");
    is_heterogeneous_ = is_heterogeneous_ || separates_components(text) || text == ":";
    if (dash == std::string_view::npos || text[dash] != '-') continue;
    const bool is_long = text.substr(dash).starts_with("--");
    const size_t end = is_long ? std::min(text.find('='), text.size())
                               : text.find_first_not_of(letters_without_value, dash + 1);
    if (end == std::string_view::npos) continue;
    const std::string name =
        is_long ? full_name(unquoted(text.substr(dash + 2, end - dash - 2))) : long_name(text[end]);
    const bool value_follows = end + (is_long ? 0 : 1) >= text.size() && index + 1 < words.size() &&
                               (!is_long || !words[index + 1]->text.starts_with('-')) &&
                               name != "exclusive" && !separates_components(words[index + 1]->text);
    options_.push_back(value_follows ? Option{name, words[++index], 0}
                                     : Option{name, words[index], std::min(end + 1, text.size())});
  }
}

std::optional<std::string> ScriptOptions::value(std::string_view name) const {
  for (const auto& option : std::views::reverse(options_)) {
    if (option.name == name) return unquoted(option.word->text.substr(option.value_start));
  }
  return std::nullopt;
}

double ScriptOptions::each_task(std::string_view resource) const {
  const std::string list = value("tres-per-task").value_or("");
  double count = 0;
  // As in "cpu=4,gres/gpu:a100=2". Older releases write "gres:gpu:2".
  for (auto entry : split(list, ',')) {
    if (entry.starts_with("gres/") || entry.starts_with("gres:")) entry.remove_prefix(5);
    if (entry.substr(0, entry.find_first_of(":=")) == resource)
      count += parse_number(entry.substr(entry.find_last_of(":=") + 1)).value_or(1);
  }
  return count;
}

bool ScriptOptions::takes_whole_nodes() const {
  const auto exclusive = value("exclusive");
  return exclusive && exclusive != "user" && exclusive != "mcs";
}

void ScriptOptions::set(std::string_view name, const std::string& value) {
  const auto last = std::ranges::find_if(options_.rbegin(), options_.rend(),
                                         [&](const Option& option) { return option.name == name; });
  if (last == options_.rend()) return script_->add("--" + std::string(name) + "=" + value);
  std::string& text = last->word->text;
  const std::string quote = text.back() == '"' || text.back() == '\'' ? std::string{text.back()} : "";
  const size_t kept = last->value_start + (!quote.empty() && text[last->value_start] == quote[0] ? 1 : 0);
  text = text.substr(0, kept) + value + quote;
}

}  // namespace jobperf::slurm
