#pragma once

#include <string>
#include <vector>

#include "model/check.hpp"
#include "view/style.hpp"

namespace jobperf::view {

std::string_view name_of(CheckResult verdict);
std::string text_checks(const std::vector<Check>& checks, const Style& style);

}  // namespace jobperf::view
