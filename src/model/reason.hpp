#pragma once

#include <concepts>
#include <memory>
#include <string_view>
#include <type_traits>

namespace jobperf {

// Why a figure is missing. A report on a thousand nodes holds a few of these thousands of times over, so
// copies share their text.
class Reason {
 public:
  Reason() = default;
  // An array is taken for a string literal, which needs neither a copy nor an owner.
  template <std::convertible_to<std::string_view> Text>
  Reason(const Text& text) {
    if constexpr (std::is_array_v<Text>) {
      text_ = {std::shared_ptr<void>(), std::data(text)};
    } else {
      text_ = shared_copy(text);
    }
  }

  bool empty() const { return !text_ || *text_ == '\0'; }
  std::string_view text() const { return text_ ? text_.get() : ""; }
  bool operator==(const Reason& other) const { return text() == other.text(); }

 private:
  static std::shared_ptr<const char> shared_copy(std::string_view text);

  std::shared_ptr<const char> text_;
};

}  // namespace jobperf
