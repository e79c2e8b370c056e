#pragma once

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "model/units.hpp"
#include "view/json.hpp"

// What the files that write JSON share.
namespace jobperf::view {

using Json = nlohmann::ordered_json;
using Reasons = std::map<std::string, std::string>;

inline constexpr int schema = 1;

// Builds one object, and files the reason for each of its nulls under that null's path.
class Object {
 public:
  Object(std::string path, Reasons& reasons) : path_(std::move(path)), reasons_(&reasons) {}

  void set(const std::string& key, Json value) { json_[key] = std::move(value); }

  void absent(const std::string& key, const std::string& reason) {
    json_[key] = nullptr;
    (*reasons_)[path_ + "." + key] = reason;
  }

  void figure(const std::string& key, const Figure& figure) {
    if (!figure) return absent(key, figure.reason());
    const double value = key.ends_with("_bytes") ? std::round(*figure) : std::round(*figure * 1e4) / 1e4;
    const auto whole = exact_integer(value);
    set(key, whole ? Json(*whole) : Json(value));
  }

  void time(const std::string& key, std::optional<double> time, const std::string& reason) {
    time ? set(key, format_rfc3339(*time)) : absent(key, reason);
  }

  void text(const std::string& key, const std::string& text, const std::string& reason) {
    text.empty() ? absent(key, reason) : set(key, text);
  }

  void resources(const Resources& totals) {
    figure("nodes", totals.nodes);
    figure("cores", totals.cores);
    figure("memory_bytes", totals.memory_bytes);
    figure("gpus", totals.gpus);
    figure("walltime_seconds", totals.walltime_seconds);
  }

  // The object for an entry of the list under `key`.
  Object entry(const std::string& key, size_t index) const {
    return {path_ + "." + key + "." + std::to_string(index), *reasons_};
  }

  template <class Item, class Convert>
  void list(const std::string& key, const Listing<Item>& listing, const Convert& convert) {
    if (listing.items.empty() && !listing.absent.empty()) return absent(key, listing.absent);
    Json entries = Json::array();
    for (const auto& item : listing.items) entries.push_back(convert(item, entry(key, entries.size())));
    set(key, std::move(entries));
  }

  Json take() { return std::move(json_); }

 private:
  std::string path_;
  Reasons* reasons_;
  Json json_ = Json::object();
};

template <class Item, class Convert>
Json list_json(const std::string& path, const std::vector<Item>& items, const Convert& convert,
               Reasons& reasons) {
  Json list = Json::array();
  for (const auto& item : items)
    list.push_back(convert(item, Object(path + "." + std::to_string(list.size()), reasons)));
  return list;
}

inline std::string dump(const Json& json, JsonLayout layout) {
  constexpr bool ascii_only = true;  // so that no byte of a job's name can act on a terminal
  return json.dump(layout == JsonLayout::indented ? 2 : -1, ' ', ascii_only, Json::error_handler_t::replace) +
         "\n";
}

Json workload_json(const Workload& workload);
Json node_json(const NodeReport& node, bool with_processes, Object object);
void add_programs_and_why_json(const Report& report, Json& json, Reasons& reasons);
// The totals are for that many runs, as those of an array's request are.
Json suggestion_json(const Suggestion& suggestion, double count, Reasons& reasons);
void add_array_advice_json(const ArrayAdvice& advice, Json& array, Reasons& reasons);
void add_advice_json(const Report& report, Json& json, Reasons& reasons);

}  // namespace jobperf::view
