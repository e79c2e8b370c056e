#pragma once

#include <string>
#include <string_view>

namespace jobperf::stacks {

// A symbol as a programmer would say it, in at most 200 bytes: demangled, and without its return type,
// template arguments, parameters, version, or the suffix of a compiler's copy such as ".cold" or
// "._omp_fn.0".
std::string function_name(std::string_view symbol);

}  // namespace jobperf::stacks
