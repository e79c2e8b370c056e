#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/diff.hpp"

namespace jobperf {

// The directives at the top of a batch script, to be changed without touching anything else.
class BatchScript {
 public:
  // As typed, quotes and all. Changing `text` changes the script.
  struct Word {
    std::string space_before;
    std::string text;
  };
  using Words = std::vector<Word>;

  // A loose directive may be indented, and go on after a backslash.
  enum class Syntax : bool { strict, loose };
  BatchScript(std::string_view text, std::string prefix, Syntax syntax);

  // The words after the prefix, for each directive that the scheduler heeds.
  std::vector<Words*> directives();
  // On a line of its own, after the others.
  void add(const std::string& option);

  bool names_interpreter() const;
  bool is_empty() const { return lines_.empty(); }
  // From the first command on.
  const std::string& body() const { return body_; }
  Diff diff() const;
  // The new and changed lines, without their line breaks.
  std::vector<std::string> changed_lines() const;
  // Warnings about what the scheduler reads otherwise than the author may expect.
  std::vector<std::string> remarks() const;

 private:
  struct Line {
    std::string original;  // with its line break, or several
    std::string joined;    // the same as one line
    std::string start;     // up to the end of the prefix, if it is a directive
    Words words;
    std::string rest;

    std::string text() const;
  };

  static Line read_directive(std::string_view line, size_t prefix_end);
  size_t insertion_place() const;

  std::string prefix_;
  std::vector<Line> lines_;
  std::string body_;
  std::vector<std::string> added_;
  size_t ignored_line_ = 0;  // the first line that looks like a directive and is ignored
};

// Without the quotes that a scheduler would remove.
std::string unquoted(std::string_view word);

}  // namespace jobperf
