#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <sstream>

namespace jobperf {

// Always with the same inputs, unless RC_PARAMS chooses others: "seed=2 max_success=100000".
template <class Property>
void expect_always(const Property& property) {
  setenv("RC_PARAMS", "seed=1", /*replace=*/0);
  const auto result = rc::detail::checkTestable(property);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << message.str();
}

// From `least` to `most`, over the whole range from the first case on.
inline int any_between(int least, int most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

}  // namespace jobperf
