#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/figure.hpp"
#include "model/metric.hpp"

// Prometheus's text format.
namespace jobperf::view {

inline constexpr const char* exposition_type = "text/plain; version=0.0.4; charset=utf-8";

std::string label(std::string_view name, std::string_view value);

template <class Item>
struct Labelled {
  std::string labels;
  const Item* item;
};

class Exposition {
 public:
  // For the names of the families that follow.
  void set_prefix(std::string prefix) { prefix_ = std::move(prefix); }

  // An absent figure has no series, and a family without any is left out.
  template <class Item, class Read>
  void add(std::string_view name, MetricKind kind, std::string_view help,
           const std::vector<Labelled<Item>>& items, const Read& read) {
    std::string whole_name;
    for (const auto& [labels, item] : items) {
      const Figure& value = read(*item);
      if (!value) continue;
      if (whole_name.empty()) whole_name = begin_family(name, kind, help);
      add_series(whole_name, labels, *value);
    }
  }

  // A family for each row of a metric table, where `values` gives an item's array of them.
  template <class Table, class Item, class Values>
  void add_all(const Table& table, const std::vector<Labelled<Item>>& items, const Values& values) {
    for (const auto& info : table) {
      add(info.name, info.kind, info.help, items,
          [&](const Item& item) -> const Figure& { return values(item)[info.metric]; });
    }
  }

  std::string take() { return std::move(text_); }

 private:
  std::string begin_family(std::string_view name, MetricKind kind, std::string_view help);
  void add_series(const std::string& name, const std::string& labels, double value);

  std::string prefix_ = "jobperf_job_";
  std::string text_;
};

inline constexpr std::string_view cores_help = "CPUs that the job holds";
inline constexpr std::string_view memory_limit_help = "Memory that the job may hold";

}  // namespace jobperf::view
