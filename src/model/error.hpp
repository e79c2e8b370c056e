#pragma once

#include <stdexcept>

namespace jobperf {

// Ends the command with status 1. The text is one sentence: the cause, then the next step.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Ends the command with status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace jobperf
