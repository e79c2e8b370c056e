#include "scheduler/batch_script.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "model/error.hpp"
#include "model/text.hpp"

namespace jobperf {
namespace {

constexpr std::string_view blanks = " \t\r\n";
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

// With its line break.
std::string_view first_line(std::string_view text) {
  return text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
}

// Up to a blank or a comment, outside quotes.
size_t word_end(std::string_view line, size_t at) {
  for (char quote = 0; at < line.size() && line[at] != '\n' && line[at] != '\r'; ++at) {
    const char letter = line[at];
    if (letter == '\\' && at + 1 < line.size() && line[at + 1] != '\n' && line[at + 1] != '\r') {
      ++at;
    } else if (quote != 0) {
      if (letter == quote) quote = 0;
    } else if (letter == '"' || letter == '\'') {
      quote = letter;
    } else if (letter == ' ' || letter == '\t' || letter == '#') {
      break;
    }
  }
  return at;
}

// 0 if the line is no directive. sbatch still obeys the prefix that it once had.
size_t size_of_prefix(std::string_view line, std::string_view prefix) {
  constexpr std::string_view former_sbatch_prefix = "#SLURM";
  if (prefix == "#SBATCH" && line.starts_with(former_sbatch_prefix)) prefix = former_sbatch_prefix;
  const bool is_one = line.starts_with(prefix) && line.find_first_of(" \t-", prefix.size()) == prefix.size();
  return is_one ? prefix.size() : 0;
}

}  // namespace

BatchScript::BatchScript(std::string_view text, std::string prefix, Syntax syntax)
    : prefix_(std::move(prefix)) {
  constexpr std::ptrdiff_t most_lines = 500'000;
  if (std::ranges::count(text, '\n') > most_lines)
    throw Error(fmt::format("The script has more than {} lines; change its directives by hand.", most_lines));
  while (!text.empty()) {
    const auto line = first_line(text);
    const size_t margin = lines_.empty() && line.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
    const size_t start = std::min(line.find_first_not_of(blanks, margin), line.size());
    const auto content = line.substr(start);
    const bool is_command = !content.empty() && content[0] != '#' && (!lines_.empty() || content[0] != ':');
    if (is_command && body_.empty()) body_ = text;
    text.remove_prefix(line.size());

    const size_t prefix_size = size_of_prefix(content, prefix_);
    const bool looks_like_one = prefix_size > 0;
    if (looks_like_one && body_.empty() && (start == margin || syntax == Syntax::loose)) {
      std::string original(line);
      std::string joined = original;
      while (syntax == Syntax::loose && !text.empty() &&
             (joined.ends_with("\\\n") || joined.ends_with("\\\r\n"))) {
        joined.replace(joined.rfind('\\'), std::string::npos, first_line(text));
        original += first_line(text);
        text.remove_prefix(first_line(text).size());
      }
      lines_.push_back(read_directive(joined, start + prefix_size));
      lines_.back().original = std::move(original);
      continue;
    }
    lines_.push_back({.original = std::string(line), .joined = std::string(line), .rest = std::string(line)});
    if (looks_like_one && ignored_line_ == 0) ignored_line_ = lines_.size();
  }
}

BatchScript::Line BatchScript::read_directive(std::string_view line, size_t prefix_end) {
  Line directive{.joined = std::string(line), .start = std::string(line.substr(0, prefix_end))};
  size_t at = prefix_end;
  for (;;) {
    const size_t start = std::min(line.find_first_not_of(" \t", at), line.size());
    const size_t end = word_end(line, start);
    if (end == start) break;
    directive.words.push_back(
        {std::string(line.substr(at, start - at)), std::string(line.substr(start, end - start))});
    at = end;
  }
  directive.rest = line.substr(at);
  return directive;
}

std::string BatchScript::Line::text() const {
  std::string text = start;
  for (const auto& word : words) text += word.space_before + word.text;
  return text + rest;
}

std::vector<BatchScript::Words*> BatchScript::directives() {
  std::vector<Words*> found;
  for (auto& line : lines_) {
    if (!line.start.empty()) found.push_back(&line.words);
  }
  return found;
}

void BatchScript::add(const std::string& option) {
  added_.push_back(prefix_ + " " + option);
}

bool BatchScript::names_interpreter() const {
  if (lines_.empty()) return false;
  std::string_view line = lines_[0].original;
  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  return trim(line).starts_with("#!");
}

size_t BatchScript::insertion_place() const {
  size_t place = names_interpreter() ? 1 : 0;
  for (size_t index = 0; index < lines_.size(); ++index) {
    if (!lines_[index].start.empty()) place = index + 1;
  }
  return place;
}

Diff BatchScript::diff() const {
  const std::string line_break = !lines_.empty() && lines_[0].original.ends_with("\r\n") ? "\r\n" : "\n";
  const size_t place = insertion_place();
  Diff diff;
  for (size_t index = 0; index <= lines_.size(); ++index) {
    if (index == place) {
      for (const auto& line : added_) diff.push_back({'+', line + line_break});
    }
    if (index == lines_.size()) break;
    std::string text = lines_[index].text();
    if (index + 1 == place && !added_.empty() && !text.ends_with('\n')) text += line_break;
    const bool is_changed = text != lines_[index].joined;
    for (std::string_view rest = lines_[index].original; !rest.empty();
         rest.remove_prefix(first_line(rest).size()))
      diff.push_back({is_changed ? '-' : ' ', std::string(first_line(rest))});
    if (is_changed) diff.push_back({'+', std::move(text)});
  }
  return diff;
}

std::vector<std::string> BatchScript::changed_lines() const {
  std::vector<std::string> changed;
  for (const auto& line : diff()) {
    if (line.mark == '+') changed.push_back(line.text.substr(0, line.text.find_first_of("\r\n")));
  }
  return changed;
}

std::vector<std::string> BatchScript::remarks() const {
  std::vector<std::string> remarks;
  if (ignored_line_ > 0) {
    remarks.push_back(
        fmt::format("The scheduler ignores the {} on line {}, which is indented or follows a command; it was "
                    "left as it is.",
                    prefix_, ignored_line_));
  }
  if (!lines_.empty() && lines_[0].original.ends_with("\r\n"))
    remarks.emplace_back(
        "The script has DOS line breaks, which were kept; convert them with dos2unix before you submit it.");
  return remarks;
}

std::string unquoted(std::string_view word) {
  std::string plain(word);
  std::erase_if(plain, [](char letter) { return letter == '"' || letter == '\''; });
  return plain;
}

}  // namespace jobperf
