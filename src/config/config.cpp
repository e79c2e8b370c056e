#include "config/config.hpp"

#include <algorithm>
#include <stdexcept>

#include "config/setting.hpp"

namespace jobperf::config {
namespace {

bool apply_site_setting(const Setting& setting, Config& config) {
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
    config.service.alert_command = setting.any_text();
  } else if (name == "service.dcgm_mapping_folder") {
    config.service.dcgm_mapping_folder = setting.absolute_path();
  } else if (name == "database.name") {
    config.database.name = setting.any_text();
  } else if (name == "database.host") {
    config.database.host = setting.any_text();
  } else if (name == "database.port") {
    config.database.port = static_cast<int>(setting.number(1, highest_port));
  } else if (name == "database.user") {
    config.database.user = setting.any_text();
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
  } else if (setting.name == "advice.fixed_partitions") {
    config.advice.fixed_partitions = setting.names();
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
  } else if (setting.name == "prometheus.url") {
    const std::string url = setting.url();
    if (url.starts_with("https"))
      setting.refuse(R"(an address without TLS, such as "http://prometheus:9090")");
    config.prometheus_url = url;
  } else if (!apply_site_setting(setting, config) &&
             !apply_staff_setting(setting, config)) {  // a later version may know it
    config.warnings.push_back(place_of(setting.path, setting.node.source()) + "there is no setting " +
                              setting.name + ", so it is ignored.");
  }
}

void apply_or_note(const Setting& setting, const Needed& needed, Config& config) {
  try {
    apply_setting(setting, config);
  } catch (const std::runtime_error& error) {
    if (std::ranges::any_of(needed, [&](std::string_view start) { return setting.name.starts_with(start); }))
      throw;
    config.mistakes.emplace_back(error.what());
  }
}

}  // namespace

void apply(const std::string& text, const std::string& path, Config& config, const Needed& needed) {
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
      apply_or_note({path, std::string(section.str()), node}, needed, config);
      continue;
    }
    for (const auto& [key, value] : *node.as_table()) {
      apply_or_note({path, std::string(section.str()) + "." + std::string(key.str()), value}, needed, config);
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

}  // namespace jobperf::config
