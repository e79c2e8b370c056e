#include "store/documents.hpp"

#include <nlohmann/json.hpp>
#include <type_traits>

#include "model/host_list.hpp"
#include "store/bytes.hpp"
#include "store/cbor_shape.hpp"
#include "store/document_fields.hpp"

namespace jobperf::store {
namespace {

using Json = nlohmann::json;
using HostNames = std::shared_ptr<const std::vector<std::string>>;

constexpr const auto& table_of(Metric /*metric*/) {
  return metric_table;
}
constexpr const auto& table_of(GpuMetric /*metric*/) {
  return gpu_metric_table;
}
constexpr NodeStatus last_of(NodeStatus /*status*/) {
  return NodeStatus::released;
}
constexpr MeasuredBy last_of(MeasuredBy /*source*/) {
  return MeasuredBy::accounting;
}

template <class Value>
concept Plain = std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>;

class DocumentWriter {
 public:
  template <class Value>
  Json write(const Value& value) {
    if constexpr (Plain<Value>) {
      return value;
    } else if constexpr (std::is_enum_v<Value>) {
      return name_of(value);
    } else {
      Json object = Json::object();
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): one list of fields serves both directions
      each_field(const_cast<Value&>(value),
                 [&](const char* name, const auto& field) { object[name] = write(field); });
      return object;
    }
  }

  static Json write(const Figure& figure) { return figure ? Json(*figure) : Json(figure.given_reason()); }

  Json write(const HostNames& names) {
    const auto [known, is_new] = host_lists_.try_emplace(names.get());
    if (is_new) known->second = compress_hosts(*names);
    return known->second;
  }

  template <class Value>
  Json write(const std::optional<Value>& value) {
    return value ? write(*value) : Json();
  }

  template <class Value>
  Json write(const std::vector<Value>& values) {
    Json list = Json::array();
    for (const auto& value : values) list.push_back(write(value));
    return list;
  }

  template <class Value>
  Json write(const std::map<std::string, Value>& values) {
    Json object = Json::object();
    for (const auto& [name, value] : values) object[name] = write(value);
    return object;
  }

  template <class Id, size_t Size, class Value>
  Json write(const MetricArray<Id, Size, Value>& values) {
    Json object = Json::object();
    for (const auto& info : table_of(Id{})) object[std::string(info.name)] = write(values[info.metric]);
    return object;
  }

 private:
  std::map<const void*, std::string> host_lists_;
};

class DocumentReader {
 public:
  template <class Value>
  void read(const Json& json, Value& value) {
    if constexpr (Plain<Value>) {
      if (std::is_integral_v<Value> && json.is_number_float()) throw Damaged("a count is not a whole number");
      json.get_to(value);
    } else if constexpr (std::is_enum_v<Value>) {
      for (int number = 0; number <= static_cast<int>(last_of(value)); ++number) {
        if (name_of(static_cast<Value>(number)) == json.get<std::string>())
          value = static_cast<Value>(number);
      }
    } else {
      each_field(value, [&](const char* name, auto& field) { read_field(json, name, field); });
    }
  }

  static void read(const Json& json, Figure& figure) {
    figure = json.is_string() ? Figure(Absent{json.get<std::string>()}) : Figure(json.get<double>());
  }

  void read(const Json& json, HostNames& names) {
    const auto [known, is_new] = host_lists_.try_emplace(json.get<std::string>());
    if (is_new) {
      known->second = std::make_shared<std::vector<std::string>>(
          expand_hosts(known->first).value_or(std::vector<std::string>()));
    }
    names = known->second;
  }

  template <class Value>
  void read(const Json& json, std::optional<Value>& value) {
    if (!json.is_null()) read(json, value.emplace());
  }

  template <class Value>
  void read(const Json& json, std::vector<Value>& values) {
    for (const auto& item : json) read(item, values.emplace_back());
  }

  template <class Value>
  void read(const Json& json, std::map<std::string, Value>& values) {
    for (const auto& [name, item] : json.items()) read(item, values[name]);
  }

  template <class Id, size_t Size, class Value>
  void read(const Json& json, MetricArray<Id, Size, Value>& values) {
    for (const auto& info : table_of(Id{})) read_field(json, info.name, values[info.metric]);
  }

 private:
  template <class Value>
  void read_field(const Json& object, std::string_view name, Value& value) {
    if (const auto field = object.find(name); field != object.end()) read(*field, value);
  }

  std::map<std::string, HostNames> host_lists_;
};

}  // namespace

template <class Value>
std::string to_document(const Value& value) {
  std::string bytes;
  Json::to_cbor(DocumentWriter().write(value), bytes);
  return compress(bytes);
}

template <class Value>
Value from_document(std::string_view stored) {
  try {
    const std::string bytes = decompress(stored);
    check_cbor_shape(bytes);
    Value value;
    DocumentReader().read(Json::from_cbor(bytes), value);
    return value;
  } catch (const Json::exception& error) {
    throw Damaged(error.what());
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define JOBPERF_DOCUMENT(Type)                   \
  template std::string to_document(const Type&); \
  template Type from_document(std::string_view)
// NOLINTEND(bugprone-macro-parentheses)

JOBPERF_DOCUMENT(JournalHeader);
JOBPERF_DOCUMENT(GpuLabels);
JOBPERF_DOCUMENT(ProcessList);
JOBPERF_DOCUMENT(SegmentState);
JOBPERF_DOCUMENT(Job);
JOBPERF_DOCUMENT(std::vector<Step>);
JOBPERF_DOCUMENT(NodeSources);
JOBPERF_DOCUMENT(StatusChange);

}  // namespace jobperf::store
