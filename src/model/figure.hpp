#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "model/reason.hpp"

namespace jobperf {

struct Absent {
  Reason reason;
};

// A number in base units, or the reason why there is none. Absent is never zero.
class Figure {
 public:
  Figure() = default;
  Figure(double value) : value_(value) {}
  Figure(Absent absent) : reason_(std::move(absent.reason)) {}
  template <class Text>
  Figure(std::optional<double> value, const Text& reason_if_empty)
      : value_(value), reason_(value ? Reason() : Reason(reason_if_empty)) {}

  explicit operator bool() const { return value_.has_value(); }
  double operator*() const { return value_.value(); }
  double value_or(double fallback) const { return value_.value_or(fallback); }
  std::string reason() const { return reason_.empty() ? "not known" : std::string(reason_.text()); }
  std::string_view given_reason() const { return reason_.text(); }
  bool operator==(const Figure&) const = default;

  void add(const Figure& other) { merge(other, value_or(0) + other.value_or(0)); }
  void raise_to(const Figure& other) {
    if (!value_ || other.value_or(*value_) > *value_) merge(other, other.value_or(0));
  }

 private:
  void merge(const Figure& other, double result) {
    if (other) {
      value_ = result;
    } else if (reason_.empty()) {
      reason_ = other.reason_;
    }
  }

  std::optional<double> value_;
  Reason reason_;
};

inline Figure ratio(const Figure& part, const Figure& whole, double scale = 1) {
  if (!part) return part;
  if (!whole) return whole;
  if (*whole <= 0) return Absent{"it would divide by zero"};
  return *part / *whole * scale;
}

inline Figure percent(const Figure& part, const Figure& whole) {
  return ratio(part, whole, 100);
}

}  // namespace jobperf
