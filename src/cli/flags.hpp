#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"

namespace jobperf::cli {

// A row of the table of flags. Which commands take it is in the table of commands.
struct Flag {
  std::string_view name;   // with the dashes that help shows, though one or two are accepted
  std::string_view value;  // as help shows it; empty for a switch, whose value is "true" or "false"
  std::string_view help;
  // A value that is wrong gets a UsageError that goes on from the flag's name: "takes a number".
  void (*read)(Arguments&, const std::string& value) = nullptr;
  std::string_view aliases;
  std::span<const std::string_view> choices;
  bool is_strict = false;  // an error, and not a warning, for a command that does not take it
  // For a command that takes it: why it does nothing beside the other flags, as "without -http"; else null.
  const char* (*why_idle)(const Arguments&) = nullptr;
};

std::span<const Flag> flags();
// By its name or an alias, with one dash or two. Null if there is none.
const Flag* find_flag(std::string_view typed);

std::vector<std::string> choices_of(const Flag& flag, const Command& command);

// For a line whose other words are another program's: only the full names of the command's flags are ours.
bool is_own_flag(const Command& command, std::string_view word);

struct TypedFlag {
  const Flag* flag = nullptr;
  std::string typed_name;
  std::string value;  // empty if it is missing
};

// A command line, sorted but not yet checked.
struct Words {
  const Command* command = nullptr;
  std::vector<TypedFlag> flags;  // an unknown one has no `flag`
  std::vector<std::string> operands;
  std::vector<std::string> program;
};

// Flags stand anywhere, but only before a program.
Words sort_words(const std::vector<std::string>& words);

}  // namespace jobperf::cli
