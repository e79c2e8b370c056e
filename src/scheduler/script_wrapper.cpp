#include "scheduler/script_wrapper.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/text.hpp"

namespace jobperf {
namespace {

constexpr std::string_view script_mark = "# The script that was submitted:";

// The scheduler's copy of the script belongs to the user, so it can be overwritten. $0 is then what it would
// have been, and holds the user's own text.
constexpr std::string_view unpacking = R"sh(  jobperf_script=$(
    exec 2>/dev/null; LC_ALL=C
    {{ while IFS= read -r line && [[ $line != '{}' ]]; do :; done; IFS= read -r -d '' text; }} <"$0"
    put() {{ command -p chmod u+wx "$1" && printf %s "$text" >"$1" && printf %s "$1"; }}
    put "$0" || put "$(command -p mktemp)"
  ) || {{ echo 'jobperf: There is no room on this node for the script.' >&2; exit 126; }}
  set -- {} "$@"
)sh";

// Asking for help shows that jobperf runs here, knows the command, and is not on a file system that hangs.
// bash changes a few variables, so jobperf is given the environment as the scheduler made it.
constexpr std::string_view starting = R"sh(  if read -r -t 10 _ < <({0} help batch 2>/dev/null); then
    PATH={1}:$PATH exec {0} batch {2} --environment-from <(
      LC_ALL=C; while IFS= read -r -d '' entry; do printf '%s\0' "$entry"; done </proc/self/environ
    ) -- "$@"
  fi
  echo jobperf: This node cannot run {0}, so the job is not measured. >&2
  exec "$@"
)sh";

std::string start_of(const Wrapping& wrapping) {
  std::vector<std::string> flags = wrapping.batch_flags;
  flags.insert(flags.end(), {"-engine", wrapping.is_pbs ? "pbs" : "slurm"});
  return fmt::format(fmt::runtime(starting), shell_line({wrapping.executable}),
                     shell_line({wrapping.scheduler_folder}), shell_line(flags));
}

std::string_view without_indent(std::string_view line) {
  return line.substr(std::min(line.find_first_not_of(" \t\r\f\v"), line.size()));
}

// The script as the scheduler would store it, and its opening lines in a form that bash passes over.
struct SplitScript {
  std::string text;
  std::string opening;
};

// Slurm finds #PBS and #BSUB lines further down too, in the script itself. PBS goes on after a line that
// starts with a colon, and joins a directive that ends in a backslash to the next line.
SplitScript split_script(std::string_view script, const std::string& prefix, bool is_pbs) {
  SplitScript parts;
  while (!script.empty()) {
    const std::string_view rest = script;
    std::string line(take_until(script, '\n'));
    const bool is_directive = without_indent(line).starts_with(prefix);
    const bool is_blank = without_indent(line).empty() || (is_pbs && line.starts_with(':'));
    if (!is_blank && !without_indent(line).starts_with('#')) {
      parts.text += rest;
      break;
    }
    while (is_pbs && is_directive && trim(line).ends_with('\\') && !script.empty())
      line.replace(line.rfind('\\'), std::string::npos, take_until(script, '\n'));
    const bool is_shebang = parts.text.empty() && line.starts_with("#!");
    parts.text += line + (script.empty() && !rest.ends_with('\n') ? "" : "\n");
    if (is_shebang) continue;
    const bool is_plain_comment = line.starts_with('#') && line != script_mark;
    const bool is_found_below = !is_pbs && (line.starts_with("#PBS") || line.starts_with("#BSUB"));
    if (is_pbs && is_directive) {
      parts.opening += without_indent(line);
    } else {
      parts.opening += is_plain_comment && !is_found_below ? line : "#";
    }
    parts.opening += "\n";
  }
  return parts;
}

bool names_container(std::string_view text) {
  return contains(text, "--container") || contains(text, "--environment=") || contains(text, "--uenv");
}

}  // namespace

bool is_refused(std::string_view script, bool is_pbs) {
  return contains(script, "\r\n") || contains(script, std::string_view("\0", 1)) ||
         (!is_pbs && !script.starts_with("#!"));
}

std::string why_not_wrapped(const Submission& line, std::string_view script) {
  if (!line.directive_prefix.empty() && !line.directive_prefix.starts_with('#'))
    return "its directives are no comments";
  const std::string opening = split_script(script, "#SBATCH", false).opening;
  const auto is_directive_for_one = [](std::string_view text) {
    return (text.starts_with("#SBATCH") || text.starts_with("#SLURM")) &&
           names_container(text.substr(0, text.find(" #")));
  };
  if (std::ranges::any_of(line.options, names_container) ||
      std::ranges::any_of(split(opening, '\n'), is_directive_for_one))
    return "its script runs in a container";
  return "";
}

bool asks_for_its_path(std::string_view script) {
  std::string code;
  for (const auto line : split(script, '\n')) {
    if (!trim(line).starts_with('#')) code.append(line).append("\n");
  }
  const std::string words = lower_case(code);
  const auto asks_squeue = [](std::string_view line) {
    return contains(line, "squeue") && (contains(line, "%o") || contains(line, "command"));
  };
  return (contains(words, "scontrol") && (contains(code, "Command") || contains(words, "command="))) ||
         std::ranges::any_of(split(words, '\n'), asks_squeue) || contains(words, "submitline");
}

std::string wrap_script(const Submission& line, std::string_view script, const Wrapping& wrapping) {
  const std::string prefix = line.directive_prefix.empty() ? "#PBS" : line.directive_prefix;
  const auto [text, opening] = split_script(script, prefix, wrapping.is_pbs);
  // Under PBS, what runs a script that names no interpreter is the user's own shell.
  const char* command = script.starts_with("#!")
                            ? R"("$jobperf_script")"
                            : R"sh("${SHELL:-/bin/sh}" -c "$(printf %q "$jobperf_script")")sh";
  // With -p, bash reads no start-up file and takes no functions from the environment. It reads all of the
  // `if` before any of it runs, and never what comes after.
  return fmt::format(
      "#!{} -p\n{}# jobperf submit added the lines from here to \"fi\".\nif [[ -f $0 ]]; "
      "then\n{}{}fi\n{}\n{}",
      wrapper_shell, line.from == Submission::From::text ? "" : opening,
      fmt::format(fmt::runtime(unpacking), script_mark, command), start_of(wrapping), script_mark, text);
}

std::vector<std::string> wrap_command(const std::vector<std::string>& command, const Wrapping& wrapping) {
  std::vector<std::string> words{wrapper_shell, "-pc", start_of(wrapping), "jobperf"};
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

}  // namespace jobperf
