#include "config/config.hpp"

#include <toml++/toml.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <filesystem>
#include <functional>
#include <map>
#include <stdexcept>

#include "model/text.hpp"
#include "model/units.hpp"
#include "os/file.hpp"
#include "os/system.hpp"

namespace jobperf::config {
namespace {

constexpr std::string_view host_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_";

constexpr int highest_port = 65535;

std::string place_of(const std::string& path, const toml::source_region& source) {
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
    std::string url =
        text(R"(an address such as "https://ondemand.example.edu")", [](const std::string& value) {
          const bool has_scheme = value.starts_with("https://") || value.starts_with("http://");
          return has_scheme &&
                 value.find_first_not_of(std::string(host_characters) + ":/[]~%") == std::string::npos;
        });
    url.erase(url.find_last_not_of('/') + 1);
    return url;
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

bool apply_site_setting(const Setting& setting, Config& config) {
  const auto any_text = [&] {
    return setting.text("text in quotes", [](const std::string& /*value*/) { return true; });
  };
  const auto size = [](std::string_view text) { return parse_size(text); };
  const std::string& name = setting.name;
  if (name == "reports.folder") {
    config.reports_folder = setting.absolute_path();
  } else if (name == "service.listen") {
    config.service.listen = setting.endpoint();
  } else if (name == "service.interval") {
    config.service.interval_seconds = setting.seconds(1);
  } else if (name == "service.node") {
    config.service.node = setting.host("node0001");
  } else if (name == "service.state_folder") {
    if (const auto path = setting.absolute_path(); !path.empty()) config.service.state_folder = path;
  } else if (name == "service.queue_limit") {
    config.service.queue_bytes =
        setting.quantity(size, 64 * kib, R"(a size such as "256M", of at least 64K)");
  } else if (name == "service.forget_after") {
    config.service.forget_seconds = setting.seconds(1);
  } else if (name == "service.alert_command") {
    config.service.alert_command = any_text();
  } else if (name == "service.dcgm_mapping_folder") {
    config.service.dcgm_mapping_folder = setting.absolute_path();
  } else if (name == "database.name") {
    config.database.name = any_text();
  } else if (name == "database.host") {
    config.database.host = any_text();
  } else if (name == "database.port") {
    config.database.port = static_cast<int>(setting.number(1, highest_port));
  } else if (name == "database.user") {
    config.database.user = any_text();
  } else if (name == "database.options_file") {
    config.database.options_file = setting.absolute_path();
  } else if (name == "database.snapshot_interval") {
    config.database.snapshot_seconds = setting.seconds(0);
  } else if (name == "database.password") {
    setting.refuse(
        "left out, since every user reads this file: put it in the file that database.options_file names");
  } else {
    return false;
  }
  return true;
}

void apply_setting(const Setting& setting, Config& config) {
  const auto* threshold = std::ranges::find_if(threshold_table, [&](const ThresholdInfo& info) {
    return setting.name == "advice." + std::string(info.name);
  });
  if (threshold != threshold_table.end()) {
    config.advice.*threshold->value = setting.number(threshold->lowest, threshold->highest);
  } else if (setting.name == "http.listen") {
    config.http.listen =
        setting.text(R"(a numeric address such as "127.0.0.1")",
                     [](const std::string& value) { return os::parse_address(value).has_value(); });
  } else if (setting.name == "http.domain") {
    config.http.domain = setting.host("cluster.example.edu");
    config.http.domain.erase(0, config.http.domain.find_first_not_of('.'));
  } else if (setting.name == "http.login_host") {
    config.http.login_host = setting.host("login.example.edu");
  } else if (setting.name == "ondemand.url") {
    config.ondemand.url = setting.url();
  } else if (setting.name == "ondemand.proxies") {
    config.ondemand.proxies = setting.networks();
  } else if (!apply_site_setting(setting, config)) {  // a later version may know it
    config.warnings.push_back(place_of(setting.path, setting.node.source()) + "there is no setting " +
                              setting.name + ", so it is ignored.");
  }
}

Config load_with(const std::string& own_file) {
  const std::string prefix = std::filesystem::path(os::own_executable()).parent_path().parent_path();
  const std::string named = os::environment_variable("JOBPERF_CONFIG");

  Config config;
  for (const std::string& path :
       {std::string("/etc/jobperf/config.toml"), prefix + "/etc/jobperf/config.toml", own_file, named}) {
    if (path.empty() || (path != named && !os::exists(path))) continue;
    const auto text = os::read_file(path);
    if (!text) os::throw_errno("cannot read the configuration " + path);
    if (std::filesystem::is_directory(path))
      throw std::runtime_error("The configuration " + path + " is a folder; name the file in it.");
    apply(*text, path, config);
  }
  return config;
}

}  // namespace

void apply(const std::string& text, const std::string& path, Config& config) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw std::runtime_error(path + " is UTF-16; save it as UTF-8.");
  toml::table root;
  try {
    root = toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw std::runtime_error(place_of(path, error.source()) + std::string(error.description()) + ".");
  }
  for (const auto& [section, node] : root) {
    if (!node.is_table()) {
      apply_setting({path, std::string(section.str()), node}, config);
      continue;
    }
    for (const auto& [key, value] : *node.as_table()) {
      apply_setting({path, std::string(section.str()) + "." + std::string(key.str()), value}, config);
    }
  }
}

std::optional<Endpoint> parse_endpoint(const std::string& text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos) return std::nullopt;
  std::string address = text.substr(0, colon);
  if (address.starts_with('[') && address.ends_with(']')) address = address.substr(1, address.size() - 2);
  if (address == "localhost") address = "127.0.0.1";
  const auto port = parse_integer(text.substr(colon + 1));
  if (!port || *port > highest_port || (!address.empty() && !os::parse_address(address))) return std::nullopt;
  return Endpoint{address, static_cast<int>(*port)};
}

Config load() {
  std::string own_folder = os::environment_variable("XDG_CONFIG_HOME");
  if (own_folder.empty()) own_folder = os::home_folder() + "/.config";
  return load_with(own_folder + "/jobperf/config.toml");
}

Config load_site() {
  return load_with("");
}

}  // namespace jobperf::config
