#pragma once

#include <map>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "support/fake_root.hpp"

// A target gives any bytes to a parser, and what comes out to the code that would get it. It throws if that
// breaks a promise; the sanitizers see to the rest.
namespace jobperf::fuzz {

using Target = void (*)(std::string_view input);
using Targets = std::map<std::string, Target>;  // by the name of its folder in seeds/

Targets all_targets();

Targets model_targets();
Targets node_targets();
Targets process_targets();
Targets scheduler_targets();
Targets script_targets();
Targets site_targets();
Targets stack_targets();
Targets staff_targets();
Targets store_targets();
Targets user_targets();

void require(bool holds, std::source_location where = std::source_location::current());

// The pieces between separators, made up to at least that many with empty ones.
std::vector<std::string_view> sections(std::string_view input, std::string_view separator, size_t least = 0);

// Writes a file anew, and returns its whole path.
std::string put_file(const FakeRoot& root, const std::string& name, std::string_view text);

// Whether it may have a range such as [1-99999], which is valid and only slows a fuzzer down.
bool has_long_range(std::string_view input);

}  // namespace jobperf::fuzz
