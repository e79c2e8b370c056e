// The payloads that tell of a node's programs, and of a look at it.

#include <algorithm>
#include <array>

#include "collect/wire.hpp"
#include "collect/wire_payload.hpp"
#include "model/text.hpp"

namespace jobperf::wire {
namespace {

// Each of these lists a record's values in the order in which they are sent, with commas between them.
void each_value(auto& time, const auto& value) {
  for (const auto& info : doing_table) value(time[info.metric]);
}

void each_program_value(auto& program, const auto& value) {
  value(program.name);
  for (const auto figure : {&Program::processes, &Program::user_seconds, &Program::system_seconds,
                            &Program::memory_peak_bytes, &Program::first_time, &Program::last_time})
    value(program.*figure);
}

void each_process_value(auto& process, const auto& value) {
  using Of = ProcessActivity;
  value(process.pid);
  value(process.rank);
  value(process.sleep);
  for (const auto text : {&Of::name, &Of::function, &Of::mpi_call, &Of::file}) value(process.*text);
  for (const auto figure :
       {&Of::spin_seconds, &Of::stuck_seconds, &Of::still_seconds, &Of::read_bytes, &Of::written_bytes})
    value(process.*figure);
  each_value(process.time, value);
}

void each_node_value(auto& node, const auto& value) {
  using Of = NodeActivity;
  value(node.why_no_stacks);
  value(node.gpu_percent);
  for (const auto figure : {&Of::end_time, &Of::seconds, &Of::runnable_threads, &Of::allowed_cpus,
                            &Of::crowded_threads, &Of::team_size, &Of::thrash_seconds})
    value(node.*figure);
  each_value(node.time, value);
}

struct ValueWriter {
  std::string* text;

  void operator()(const std::string& value) const { text->append(escape(value)) += ','; }
  void operator()(double value) const {
    append_number(std::max(value, 0.0), *text);
    *text += ',';
  }
  void operator()(Sleep value) const { (*this)(static_cast<double>(value)); }
  template <class Number>
  void operator()(const std::optional<Number>& value) const {
    value ? (*this)(*value) : (*this)(std::string());
  }
};

struct ValueReader {
  std::string_view* text;

  void operator()(std::string& value) const { value = unescape(take_until(*text, ',')); }
  void operator()(std::optional<double>& value) const { value = parse_number(take_until(*text, ',')); }
  void operator()(std::optional<int>& value) const {
    if (const auto number = parse_integer(take_until(*text, ','))) value = static_cast<int>(*number);
  }
  template <class Number>
  void operator()(Number& value) const {
    std::optional<Number> number;
    (*this)(number);
    value = number.value_or(0);
  }
  void operator()(Sleep& value) const {
    int number = 0;
    (*this)(number);
    value = static_cast<Sleep>(std::clamp(number, 0, static_cast<int>(Sleep::timer)));
  }
};

}  // namespace

std::string encode_fields(const ProgramList& list) {
  std::string text = "cpu=";
  const ValueWriter writer{&text};
  writer(list.user_seconds);
  writer(list.system_seconds);
  for (const auto& program : list.programs) {
    text += " program=";
    each_program_value(program, writer);
  }
  return text;
}

ProgramList decode_programs(std::string_view fields) {
  ProgramList list;
  for (auto value : split(fields, ' ')) {
    const auto key = take_until(value, '=');
    const ValueReader reader{&value};
    if (key == "program") each_program_value(list.programs.emplace_back(), reader);
    if (key != "cpu") continue;
    reader(list.user_seconds);
    reader(list.system_seconds);
  }
  return list;
}

std::string encode_fields(const NodeActivity& activity) {
  std::string text = "node=";
  each_node_value(activity, ValueWriter{&text});
  for (const auto& process : activity.processes) {
    text += " process=";
    each_process_value(process, ValueWriter{&text});
  }
  return text;
}

NodeActivity decode_activity(std::string_view fields) {
  NodeActivity activity;
  for (auto value : split(fields, ' ')) {
    const auto key = take_until(value, '=');
    if (key == "node") each_node_value(activity, ValueReader{&value});
    if (key == "process") each_process_value(activity.processes.emplace_back(), ValueReader{&value});
  }
  return activity;
}

std::string look_request_line(const LookRequest& request) {
  std::string line(look_request);
  const ValueWriter writer{&line};
  writer(request.seconds);
  writer(request.wants_stacks ? 1 : 0);
  writer(request.delay_seconds);
  return line + "\n";
}

LookRequest parse_look_request(std::string_view line) {
  line.remove_prefix(look_request.size());
  const auto number = [&] { return parse_number(take_until(line, ',')).value_or(0); };
  return {number(), number() != 0, number()};
}

}  // namespace jobperf::wire
