#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jobperf {

// Removes and returns what precedes the first separator, or all of the text if there is none.
std::string_view take_until(std::string_view& text, char separator);

// The pieces between separators, without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);
// From the first piece that is NAME=VALUE.
std::optional<std::string_view> value_in(std::string_view list, char separator, std::string_view name);

std::string join(const std::vector<std::string>& pieces, std::string_view separator);
std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string_view last_line(std::string_view text);
bool contains(std::string_view text, std::string_view part);

// These accept the whole text or nothing, and no sign.
std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);

// The words as a shell reads them back, csh too.
std::string shell_line(const std::vector<std::string>& words);
// The same for a reader: in quotes only if it needs them.
std::string shell_word(std::string_view word);

// "1 node", "2 nodes".
std::string counted(double count, std::string_view noun);

}  // namespace jobperf
