#pragma once

#include <toml++/toml.h>

#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "model/spellings.hpp"
#include "model/text.hpp"
#include "model/units.hpp"

// The kinds of value that a setting can have, each with its refusal.
namespace jobperf::config {

inline constexpr std::string_view host_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_";

inline constexpr int highest_port = 65535;

inline std::string place_of(const std::string& path, const toml::source_region& source) {
  return path + ", line " + std::to_string(source.begin.line) + ": ";
}

// One value in a file.
struct Setting {
  const std::string& path;
  std::string name;
  const toml::node& node;

  [[noreturn]] void refuse(const std::string& wanted) const {
    throw std::runtime_error(place_of(path, node.source()) + name + " must be " + wanted + ".");
  }

  template <class IsValid>
  std::string text(const std::string& wanted, const IsValid& is_valid) const {
    const auto value = node.value_exact<std::string>();
    if (!value || (!value->empty() && !is_valid(*value))) refuse(wanted);
    return *value;
  }

  double number(double lowest, double highest) const {
    const auto value = node.is_number() ? node.value<double>() : std::nullopt;
    if (!value || std::isnan(*value) || *value < lowest || *value > highest)
      refuse("a number from " + std::to_string(std::llround(lowest)) + " to " +
             std::to_string(std::llround(highest)));
    return *value;
  }

  std::string host(const std::string& example) const {
    return text("a name such as \"" + example + "\"", [](const std::string& value) {
      return value.find_first_not_of(host_characters) == std::string::npos && value.front() != '-';
    });
  }

  std::string url() const {
    std::string url = text(R"(an address such as "http://host.example.edu")", [](const std::string& value) {
      const bool has_scheme = value.starts_with("https://") || value.starts_with("http://");
      return has_scheme &&
             value.find_first_not_of(std::string(host_characters) + ":/[]~%") == std::string::npos;
    });
    url.erase(url.find_last_not_of('/') + 1);
    return url;
  }

  std::string any_text() const {
    return text("text in quotes", [](const std::string& /*value*/) { return true; });
  }

  // A single name needs no brackets.
  std::vector<std::string> names() const {
    std::vector<std::string> names;
    const auto add = [&](const toml::node& item) {
      const auto word = item.value_exact<std::string>();
      if (!word || word->find_first_of(", ") != std::string::npos)
        refuse(R"(a list of names, such as ["first", "second"])");
      if (!word->empty()) names.push_back(*word);
    };
    if (const auto* list = node.as_array()) {
      for (const auto& item : *list) add(item);
    } else {
      add(node);
    }
    return names;
  }

  // For what deletes, mails or cancels, where 30 must not be taken for seconds by one who means days.
  double seconds_with_unit(double lowest) const {
    const bool is_bare = node.is_number() || parse_number(trim(node.value_or(std::string_view())));
    const double value = quantity(parse_length, lowest, R"(a time such as "2h" or "30d")");
    if (is_bare && value != 0) refuse(R"(a time with its unit, such as "2h" or "30d")");
    return value;
  }

  std::string absolute_path() const {
    return text(R"(a path that starts with "/")",
                [](const std::string& value) { return value.front() == '/'; });
  }

  // A bare number is in the base unit.
  template <class Parse>
  double quantity(const Parse& parse, double lowest, const std::string& wanted) const {
    const auto value =
        node.is_number() ? node.value<double>() : parse(trim(node.value_or(std::string_view())));
    if (!value || !std::isfinite(*value) || *value < lowest) refuse(wanted);
    return *value;
  }

  double seconds(double lowest) const {
    return quantity(
        parse_interval, lowest,
        R"(a time such as "10s" or "5m", of at least )" + std::to_string(std::llround(lowest)) + " s");
  }

  Endpoint endpoint() const {
    const auto endpoint = parse_endpoint(node.value_or(std::string()));
    if (!endpoint)
      refuse(R"(a numeric address and a port, such as "127.0.0.1:9477", or ":9477" for all addresses)");
    return *endpoint;
  }

  std::vector<os::Network> networks() const {
    std::vector<os::Network> networks;
    const auto add = [&](const toml::node& item) {
      const auto network = os::parse_network(item.value_or(std::string()));
      if (!network) refuse(R"(a list of numeric addresses or networks, such as ["10.0.0.7", "10.1.0.0/24"])");
      networks.push_back(*network);
    };
    if (const auto* list = node.as_array()) {
      for (const auto& item : *list) add(item);
    } else {
      add(node);
    }
    return networks;
  }
};

// For the settings of `jobperfd usage`, `notify`, `mail` and `prune`. False for any other.
bool apply_staff_setting(const Setting& setting, Config& config);

}  // namespace jobperf::config
