#include "cli/list_options.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <ctime>

#include "model/text.hpp"
#include "model/units.hpp"

namespace jobperf::cli {

std::optional<double> parse_since(const std::string& text, double now) {
  if (text == "today" || text == "yesterday") {
    const std::string day = format_local_time(text == "today" ? now : now - 86400);
    return parse_since(day.substr(0, day.find(' ')), now);
  }
  for (const char* format :
       {"%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S"}) {
    std::tm calendar{.tm_isdst = -1};
    const char* end = strptime(text.c_str(), format, &calendar);
    if (end == nullptr || *end != 0) continue;
    const int day = calendar.tm_mday;
    const auto time = static_cast<double>(std::mktime(&calendar));
    return calendar.tm_mday == day && time <= now ? std::optional(time) : std::nullopt;
  }
  const bool is_in_weeks = text.ends_with('w');
  const auto age = is_in_weeks ? parse_number(text.substr(0, text.size() - 1)) : parse_interval(text);
  if (!age || parse_number(text)) return std::nullopt;
  return now - (*age * (is_in_weeks ? 7 * 86400 : 1));
}

std::string parse_state(std::string text) {
  constexpr auto states =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"BOOT_FAIL", "BF"},
                                                                    {"CANCELLED", "CA"},
                                                                    {"COMPLETED", "CD"},
                                                                    {"COMPLETING", "CG"},
                                                                    {"CONFIGURING", "CF"},
                                                                    {"DEADLINE", "DL"},
                                                                    {"FAILED", "F"},
                                                                    {"NODE_FAIL", "NF"},
                                                                    {"OUT_OF_MEMORY", "OOM"},
                                                                    {"PENDING", "PD"},
                                                                    {"PREEMPTED", "PR"},
                                                                    {"REQUEUED", "RQ"},
                                                                    {"RESIZING", "RS"},
                                                                    {"REVOKED", "RV"},
                                                                    {"RUNNING", "R"},
                                                                    {"SUSPENDED", "S"},
                                                                    {"TIMEOUT", "TO"},
                                                                    {"UNKNOWN", "UNKNOWN"},
                                                                    {"CANCELLED", "CANCELED"}});
  for (char& letter : text)
    letter = letter == '-' ? '_' : static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  for (const auto& [name, letters] : states) {
    if (text == name || text == letters) return std::string(name);
  }
  return "";
}

}  // namespace jobperf::cli
