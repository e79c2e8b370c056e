#include "store/documents.hpp"

#include <type_traits>

#include "model/host_list.hpp"
#include "store/bytes.hpp"
#include "store/cbor.hpp"
#include "store/document_fields.hpp"

namespace jobperf::store {
namespace {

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
constexpr Sleep last_of(Sleep /*cause*/) {
  return Sleep::timer;
}
constexpr MeasuredBy last_of(MeasuredBy /*source*/) {
  return MeasuredBy::accounting;
}

// A MetricArray is stored as a struct is, with its metrics' names for fields.
template <class Value>
void each_entry(Value& value, const auto& field) {
  each_field(value, field);
}
template <class Id, size_t Size, class Value>
void each_entry(MetricArray<Id, Size, Value>& values, const auto& field) {
  for (const auto& info : table_of(Id{})) field(info.name, values[info.metric]);
}

class DocumentWriter {
 public:
  CborWriter cbor;

  template <class Value>
  void write(const Value& value) {
    if constexpr (std::is_same_v<Value, bool>) {
      cbor.boolean(value);
    } else if constexpr (std::is_integral_v<Value>) {
      cbor.integer(static_cast<std::int64_t>(value));
    } else if constexpr (std::is_floating_point_v<Value>) {
      cbor.real(value);
    } else if constexpr (std::is_enum_v<Value>) {
      cbor.text(name_of(value));
    } else {
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): one list of fields serves both directions
      auto& fields = const_cast<Value&>(value);
      size_t count = 0;
      each_entry(fields, [&](std::string_view /*name*/, const auto& /*field*/) { ++count; });
      cbor.map(count);
      each_entry(fields, [&](std::string_view name, const auto& field) {
        cbor.text(name);
        write(field);
      });
    }
  }

  void write(const std::string& text) { cbor.text(text); }
  void write(const Figure& figure) { figure ? cbor.real(*figure) : cbor.text(figure.given_reason()); }

  void write(const SharedActivity& activity) { activity ? write(*activity) : cbor.null(); }

  void write(const HostNames& names) {
    const auto [known, is_new] = host_lists_.try_emplace(names.get());
    if (is_new) known->second = compress_hosts(*names);
    cbor.text(known->second);
  }

  template <class Value>
  void write(const std::optional<Value>& value) {
    value ? write(*value) : cbor.null();
  }

  template <class Value>
  void write(const std::vector<Value>& values) {
    cbor.array(values.size());
    for (const auto& value : values) write(value);
  }

  template <class Value>
  void write(const std::map<std::string, Value>& values) {
    cbor.map(values.size());
    for (const auto& [name, value] : values) {
      cbor.text(name);
      write(value);
    }
  }

 private:
  std::map<const void*, std::string> host_lists_;
};

class DocumentReader {
 public:
  explicit DocumentReader(std::string_view bytes) : cbor_(bytes) {}

  template <class Value>
  void read(Value& value) {
    if constexpr (std::is_same_v<Value, bool>) {
      value = cbor_.boolean();
    } else if constexpr (std::is_integral_v<Value>) {
      value = static_cast<Value>(cbor_.integer());
    } else if constexpr (std::is_floating_point_v<Value>) {
      value = static_cast<Value>(cbor_.real());
    } else if constexpr (std::is_enum_v<Value>) {
      const std::string_view name = cbor_.text();
      for (int number = 0; number <= static_cast<int>(last_of(value)); ++number) {
        if (name_of(static_cast<Value>(number)) == name) value = static_cast<Value>(number);
      }
    } else {
      read_fields(value);
    }
  }

  void read(std::string& text) { text = cbor_.text(); }

  void read(Figure& figure) {
    figure = cbor_.next_type() == CborType::text ? Figure(Absent{std::string(cbor_.text())})
                                                 : Figure(cbor_.real());
  }

  void read(SharedActivity& activity) {
    std::optional<NodeActivity> stored;
    read(stored);
    if (stored) activity = std::make_shared<NodeActivity>(std::move(*stored));
  }

  void read(HostNames& names) {
    const auto [known, is_new] = host_lists_.try_emplace(std::string(cbor_.text()));
    if (is_new) {
      known->second = std::make_shared<std::vector<std::string>>(
          expand_hosts(known->first).value_or(std::vector<std::string>()));
    }
    names = known->second;
  }

  template <class Value>
  void read(std::optional<Value>& value) {
    if (!cbor_.take_if_null()) read(value.emplace());
  }

  template <class Value>
  void read(std::vector<Value>& values) {
    auto left = cbor_.array();
    values.reserve(left);  // the reader has checked that so many items follow
    for (; left > 0; --left) read(values.emplace_back());
  }

  template <class Value>
  void read(std::map<std::string, Value>& values) {
    for (auto left = cbor_.map(); left > 0; --left) read(values[std::string(cbor_.text())]);
  }

 private:
  // Fields that are stored in the order of their list take one pass over it; any other order takes more.
  template <class Value>
  void read_fields(Value& value) {
    if (cbor_.next_type() != CborType::map) return cbor_.skip();
    for (auto left = cbor_.map(); left > 0;) {
      const auto left_before = left;
      each_entry(value, [&](std::string_view name, auto& field) {
        if (left == 0 || !cbor_.take_if_text(name)) return;
        --left;
        read(field);
      });
      if (left < left_before) continue;
      cbor_.skip();  // a name that this version does not know, and its value
      cbor_.skip();
      --left;
    }
  }

  CborReader cbor_;
  std::map<std::string, HostNames> host_lists_;
};

}  // namespace

template <class Value>
std::string to_document(const Value& value) {
  DocumentWriter writer;
  writer.write(value);
  return compress(writer.cbor.bytes);
}

template <class Value>
Value from_document(std::string_view stored) {
  const std::string bytes = decompress(stored);
  Value value;
  DocumentReader(bytes).read(value);
  return value;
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
JOBPERF_DOCUMENT(ProgramList);
JOBPERF_DOCUMENT(SharedActivity);

}  // namespace jobperf::store
