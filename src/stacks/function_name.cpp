#include "stacks/function_name.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "model/text.hpp"

namespace jobperf::stacks {
namespace {

constexpr size_t longest_name_bytes = 200;

// Each reference to an earlier part of the symbol can double the text, and the demangler has no limit of its
// own. A pack that is expanded within another's expansion multiplies it by the pack's length.
bool is_cheap_to_demangle(std::string_view symbol) {
  constexpr int most_references = 24;
  constexpr int references_a_further_expansion = 16;
  const auto count_from = [&](size_t at, const char* code) {
    int count = 0;
    for (; (at = symbol.find(code, at)) != std::string_view::npos; ++at) ++count;
    return count;
  };
  // "sp" is common in names, and expands a pack only within an expression.
  const size_t first_expression =
      std::min({symbol.find("DT"), symbol.find("Dt"), symbol.find("DO"), symbol.find('X')});
  const int expansions = count_from(0, "Dp") + count_from(first_expression, "sp");
  int references = std::max(0, expansions - 1) * references_a_further_expansion;
  for (size_t at = 0; (at = symbol.find_first_of("ST", at)) != std::string_view::npos; ++at) {
    const size_t end = symbol.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", at);
    if (end != std::string_view::npos && symbol[end] == '_') ++references;
  }
  return references <= most_references;
}

// The names that a symbol begins with, which end at the first template argument: "_ZN2at3addIf..." is
// "at::add".
std::string leading_names(std::string_view symbol) {
  auto rest = symbol.substr(std::min(symbol.find_first_not_of("_ZNKL"), symbol.size()));
  std::string names;
  if (rest.starts_with("St")) {
    names = "std";
    rest.remove_prefix(2);
  }
  for (size_t length = 0;; length = 0) {
    rest.remove_prefix(
        static_cast<size_t>(std::from_chars(rest.begin(), rest.end(), length).ptr - rest.begin()));
    if (length == 0 || length > rest.size()) return names.empty() ? std::string(symbol) : names;
    if (!rest.starts_with("_GLOBAL__N")) names.append(names.empty() ? "" : "::").append(rest, 0, length);
    rest.remove_prefix(length);
  }
}

// How much of the text after "operator" belongs to the name, though it looks like brackets or a return type.
size_t operator_length(std::string_view text) {
  if (text.starts_with("()") || text.starts_with("[]")) return 2;
  return std::min(text.size(),
                  text.starts_with(' ') ? text.find_first_of("(<") : text.find_first_not_of("<>=-"));
}

// Qualifiers follow parameters, and nothing remains of "(anonymous namespace)::".
std::string_view after_bracket(std::string_view text, char bracket, std::string_view name) {
  if (bracket == ')' && !name.empty()) text.remove_prefix(std::min(text.find_first_of(":["), text.size()));
  return text.starts_with("::") && (name.empty() || name.ends_with("::")) ? text.substr(2) : text;
}

std::string without_types(std::string_view text) {
  std::string name;
  int depth = 0;
  while (!text.empty()) {
    const char next = text.front();
    text.remove_prefix(1);
    if (contains("<([{", {&next, 1})) {
      if (depth++ == 0 && next == '{' && text.starts_with("lambda")) name += "{lambda}";
    } else if (contains(">)]}", {&next, 1})) {
      depth = std::max(depth - 1, 0);
      if (depth == 0) text = after_bracket(text, next, name);
    } else if (depth == 0 && next == ' ') {
      if (!text.starts_with('<') && !text.starts_with('[')) name.clear();  // that was the return type
    } else if (depth == 0) {
      name += next;
      if (name != "operator" && !name.ends_with(":operator")) continue;
      const size_t length = operator_length(text);
      name += text.substr(0, length);
      text.remove_prefix(length);
    }
  }
  return name;
}

std::string demangled_name(const std::string& symbol) {
  char* text =
      is_cheap_to_demangle(symbol) ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr) : nullptr;
  const std::string name = text != nullptr ? without_types(text) : "";
  std::free(text);
  return name.empty() ? leading_names(symbol) : name;
}

}  // namespace

std::string function_name(std::string_view symbol) {
  symbol = symbol.substr(0, symbol.find('@'));
  std::string name = symbol.starts_with("_Z") ? demangled_name(std::string(symbol))
                                              : std::string(symbol.substr(0, symbol.find('.', 1)));
  size_t length = std::min(name.size(), longest_name_bytes);
  while (length > 0 && (name[length] & 0xc0) == 0x80) --length;  // not within a character of UTF-8
  return name.substr(0, length);
}

}  // namespace jobperf::stacks
