#pragma once

#include <string_view>

#include "model/activity.hpp"
#include "stacks/stack_sampler.hpp"

namespace jobperf::stacks {

struct Code {
  CodeKind kind = CodeKind::unknown;
  std::string_view name;  // the MPI call, or what computes: a function, or else its file
};

// What a thread was doing, by the libraries and functions on its stack.
Code code_of(const StackSample& sample);

}  // namespace jobperf::stacks
