#include "collect/wire_payload.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>

#include "model/text.hpp"

namespace jobperf::wire {
namespace {

constexpr char absent_mark = '?';

std::string number_text(double value) {
  std::string text;
  append_number(value, text);
  return text;
}

std::string figure_text(const Figure& figure) {
  return figure ? number_text(*figure) : absent_mark + escape(figure.reason());
}

// Each GPU's samples repeat the same few reasons, so they share one copy of each.
Reason reason_in(std::string_view escaped) {
  constexpr size_t most_kept = 32;
  thread_local std::vector<std::pair<std::string, Reason>> kept;
  for (const auto& [text, reason] : kept) {
    if (text == escaped) return reason;
  }
  if (kept.size() == most_kept) kept.clear();
  return kept.emplace_back(escaped, unescape(escaped)).second;
}

Figure parse_figure(std::string_view text) {
  if (text.starts_with(absent_mark)) return Absent{reason_in(text.substr(1))};
  return {parse_number(text), Reason()};
}

std::string gpu_fields(const GpuSample& gpu) {
  auto fields =
      fmt::format(" gpu={} model={} mig={:d} shared={:d} problem={} no-throttles={} no-processes={}",
                  escape(gpu.uuid), escape(gpu.model), gpu.is_mig, gpu.is_shared, escape(gpu.problem),
                  escape(gpu.throttle_reasons.absent), escape(gpu.processes.absent));
  for (const auto& info : gpu_metric_table)
    fields += fmt::format(" {}={}", info.name, figure_text(gpu.values[info.metric]));
  if (gpu.number) fields += fmt::format(" number={}", *gpu.number);
  for (const auto& reason : gpu.throttle_reasons.items) fields += " throttle=" + escape(reason);
  for (const auto& process : gpu.processes.items) {
    fields += fmt::format(" process={},{},{}", process.pid, escape(process.name),
                          figure_text(process.memory_bytes));
  }
  return fields;
}

void read_gpu_field(std::string_view key, std::string_view value, GpuSample& gpu) {
  if (key == "model") gpu.model = unescape(value);
  if (key == "mig") gpu.is_mig = value == "1";
  if (key == "number") gpu.number = parse_integer(value);
  if (key == "shared") gpu.is_shared = value == "1";
  if (key == "problem") gpu.problem = unescape(value);
  if (key == "no-throttles") gpu.throttle_reasons.absent = unescape(value);
  if (key == "no-processes") gpu.processes.absent = unescape(value);
  if (key == "throttle") gpu.throttle_reasons.items.push_back(unescape(value));
  if (const auto metric = find_metric(gpu_metric_table, key)) gpu.values[*metric] = parse_figure(value);
  if (key == "process") {
    const auto pid = static_cast<int>(parse_integer(take_until(value, ',')).value_or(0));
    const auto name = take_until(value, ',');
    gpu.processes.items.push_back({pid, unescape(name), parse_figure(value)});
  }
}

std::string process_text(const Process& process) {
  std::string text = number_text(process.pid) + ',' + escape(process.name) + ',' + escape(process.state) +
                     ',' + figure_text(process.cores);
  for (const double number : {process.cpu_seconds, process.memory_bytes, process.threads})
    append_number(number, text += ',');
  return text;
}

std::string process_fields(const std::vector<Process>& processes) {
  std::string fields = " listed=1";
  for (const auto& process : processes) fields += " busy=" + process_text(process);
  return fields;
}

Process parse_process(std::string_view value) {
  const auto next = [&] { return take_until(value, ','); };
  const auto number = [&] { return parse_number(next()).value_or(0); };
  return {static_cast<int>(parse_integer(next()).value_or(0)),
          unescape(next()),
          unescape(next()),
          parse_figure(next()),
          number(),
          number(),
          number(),
          static_cast<int>(parse_integer(next()).value_or(0)),
          unescape(next()),
          unescape(next()),
          parse_figure(next()),
          parse_figure(next()),
          unescape(next())};
}

}  // namespace

// Written by hand: a sampler wakes with cold CPU caches, and fmt would be most of the code that it runs.
void append_number(double value, std::string& text) {
  constexpr double largest_plain = 1e18;
  constexpr std::uint64_t million = 1'000'000;
  if (std::isnan(value) || value < 0 || value >= largest_plain) {
    text += fmt::format("{}", value);
    return;
  }
  auto whole = static_cast<std::uint64_t>(value);
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is not negative
  auto millionths = static_cast<std::uint64_t>(((value - static_cast<double>(whole)) * million) + 0.5);
  whole += millionths / million;
  millionths %= million;

  std::array<char, 20> digits{};
  auto first = digits.end();
  for (; whole > 0 || first == digits.end(); whole /= 10) *--first = static_cast<char>('0' + (whole % 10));
  for (; first != digits.end(); ++first) text += *first;
  if (millionths > 0) text += '.';
  for (std::uint64_t place = million / 10; millionths > 0; millionths %= place, place /= 10)
    text += static_cast<char>('0' + (millionths / place));
}

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    const bool is_plain = byte > ' ' && byte < 0x7f && byte != '%' && byte != ',' && byte != '@';
    constexpr std::string_view digits = "0123456789abcdef";
    if (is_plain) {
      escaped += character;
    } else {
      escaped += {'%', digits[byte / 16U], digits[byte % 16U]};
    }
  }
  return escaped;
}

std::string unescape(std::string_view text) {
  std::string plain(take_until(text, '%'));
  while (text.size() >= 2) {
    unsigned byte = '?';
    std::from_chars(text.data(), text.data() + 2, byte, 16);
    text.remove_prefix(2);
    plain += static_cast<char>(byte);
    plain += take_until(text, '%');
  }
  return plain;
}

std::string encode_fields(const NodeSources& sources) {
  auto fields =
      fmt::format("method={} cpu={} memory={} ended-steps={}", escape(sources.method), name_of(sources.cpu),
                  name_of(sources.memory), number_text(sources.ended_steps_cpu_seconds));
  if (sources.oldest_process_seconds)
    fields += " oldest-process=" + number_text(*sources.oldest_process_seconds);
  if (sources.memory_limit_bytes) fields += " memory-limit=" + number_text(*sources.memory_limit_bytes);
  if (sources.has_lasting_step) fields += " lasting-step=1";
  for (const auto& info : metric_table) {
    const std::string& reason = sources.absent[info.metric];
    if (!reason.empty()) fields += fmt::format(" {}={}", info.name, escape(reason));
  }
  return fields;
}

void append_fields(const Sample& sample, std::string& text) {
  append_number(sample.time, text += "time=");
  for (const auto& info : metric_table) {
    if (const auto value = sample.values[info.metric])
      append_number(*value, (text += ' ').append(info.name) += '=');
  }
  if (sample.processes) text += process_fields(*sample.processes);
  if (!sample.gpu_problem.empty()) text += " gpu-problem=" + escape(sample.gpu_problem);
  for (const auto& gpu : sample.gpus) text += gpu_fields(gpu);
}

std::string encode_fields(const NodeDetail& detail) {
  constexpr size_t most_bytes = size_t{6} << 20U;
  auto fields = fmt::format("time={:.6f}", detail.time);
  for (const auto& cpu : detail.cpus)
    fields += fmt::format(" cpu={},{}", cpu.number, figure_text(cpu.percent));
  for (const auto& process : detail.processes) {
    if (fields.size() > most_bytes) break;
    fields += fmt::format(" process={},{},{},{},{},{},{}", process_text(process), process.parent,
                          escape(process.step), escape(process.allowed_cpus), figure_text(process.read_rate),
                          figure_text(process.write_rate), escape(process.command));
  }
  return fields;
}

NodeDetail decode_detail(std::string_view fields) {
  NodeDetail detail;
  while (!fields.empty()) {
    auto value = take_until(fields, ' ');
    const auto key = take_until(value, '=');
    if (key == "time") detail.time = parse_number(value).value_or(0);
    if (key == "process") detail.processes.push_back(parse_process(value));
    if (key == "cpu")
      detail.cpus.push_back(
          {static_cast<int>(parse_integer(take_until(value, ',')).value_or(0)), parse_figure(value)});
  }
  return detail;
}

NodeSources decode_sources(std::string_view fields) {
  const auto source = [](std::string_view name) {
    return name == name_of(MeasuredBy::cgroup) ? MeasuredBy::cgroup : MeasuredBy::processes;
  };
  NodeSources sources;
  for (auto value : split(fields, ' ')) {
    const auto key = take_until(value, '=');
    if (key == "method") sources.method = unescape(value);
    if (key == "cpu") sources.cpu = source(value);
    if (key == "memory") sources.memory = source(value);
    if (key == "ended-steps") sources.ended_steps_cpu_seconds = parse_number(value).value_or(0);
    if (key == "oldest-process") sources.oldest_process_seconds = parse_number(value);
    if (key == "lasting-step") sources.has_lasting_step = value == "1";
    if (key == "memory-limit") sources.memory_limit_bytes = parse_number(value);
    if (const auto metric = find_metric(metric_table, key)) sources.absent[*metric] = unescape(value);
  }
  return sources;
}

Sample decode_sample(std::string_view fields) {
  Sample sample;
  while (!fields.empty()) {
    auto value = take_until(fields, ' ');
    const auto key = take_until(value, '=');
    if (key == "gpu") {
      sample.gpus.push_back({.uuid = unescape(value)});
    } else if (!sample.gpus.empty()) {
      read_gpu_field(key, value, sample.gpus.back());
    } else if (key == "time") {
      sample.time = parse_number(value).value_or(0);
    } else if (key == "listed") {
      sample.processes.emplace();
    } else if (key == "busy" && sample.processes) {
      sample.processes->push_back(parse_process(value));
    } else if (key == "gpu-problem") {
      sample.gpu_problem = unescape(value);
    } else if (const auto metric = find_metric(metric_table, key)) {
      sample.values[*metric] = parse_number(value);
    }
  }
  return sample;
}

}  // namespace jobperf::wire
