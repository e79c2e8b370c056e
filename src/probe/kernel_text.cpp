#include "probe/kernel_text.hpp"

#include "model/text.hpp"
#include "model/units.hpp"

namespace jobperf::probe {

namespace {

// Nearly all of the kernel's numbers are whole, and parsing those needs far less library code in memory.
std::optional<double> kernel_number(std::string_view text) {
  const auto whole = parse_integer(text);
  return whole ? std::optional(static_cast<double>(*whole)) : parse_number(text);
}

}  // namespace

std::optional<double> keyed_value(std::string_view text, std::string_view key) {
  for (size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
    auto rest = text.substr(at + key.size());
    const bool whole_key =
        (at == 0 || text[at - 1] == '\n') && (rest.starts_with(' ') || rest.starts_with(':'));
    if (!whole_key) continue;
    auto line = trim(take_until(rest, '\n').substr(1));
    const auto number = kernel_number(take_until(line, ' '));
    return number && line == "kB" ? *number * kib : number;
  }
  return std::nullopt;
}

std::optional<double> single_value(std::string_view text) {
  return kernel_number(trim(text));
}

}  // namespace jobperf::probe
