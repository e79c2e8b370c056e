#include "analysis/hidden_needs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "model/text.hpp"
#include "model/units.hpp"

namespace jobperf {
namespace {

bool has_word(std::string_view line, std::string_view word) {
  const auto is_in_a_word = [&](size_t at) {
    return at < line.size() && (std::isalpha(static_cast<unsigned char>(line[at])) != 0 || line[at] == '_');
  };
  for (size_t at = line.find(word); at != std::string_view::npos; at = line.find(word, at + 1)) {
    if ((at == 0 || !is_in_a_word(at - 1)) && !is_in_a_word(at + word.size())) return true;
  }
  return false;
}

bool has_met_unsized_jvm(const NodeReport& node) {
  return node.values[Metric::limit_sized_jvms].value_or(0) > 0;
}

// Older recordings have only their last list of processes to go by.
bool may_have_had_unsized_jvm(const NodeReport& node) {
  return !node.values[Metric::limit_sized_jvms] && !node.processes.empty() &&
         std::ranges::max_element(node.processes, {}, &Process::memory_bytes)->name == "java";
}

// A stream reads its input once and its output back once, and needs no room. Files that are read more often
// need it, unless the job is long enough not to notice.
double reread_file_bytes(const NodeReport& node, const Report& run) {
  constexpr double much_of_the_files = 1.0 / 3;
  constexpr double nearly_all = 0.9;  // less may be an input that was partly in the cache already
  constexpr double much_of_the_run = 0.25;
  const double input = node.values[Metric::storage_read].value_or(0);
  const double output = node.values[Metric::storage_written].value_or(0);
  // Output beyond the input may have come from a device such as /dev/zero, whose reads look like the cache's.
  const double streamed = output + std::max(0.0, output - input);
  const double cached = cached_read_bytes(node);
  const bool matters =
      cached - streamed >= std::max(input * nearly_all, (input + output) * much_of_the_files) &&
      seconds_on_slow_storage(cached) > run.used.walltime_seconds.value_or(0) * much_of_the_run;
  return matters ? input + output : 0;
}

}  // namespace

JavaHeap java_heap_in(std::string_view script) {
  JavaHeap heap = JavaHeap::unknown;
  for (const auto line : split(script, '\n')) {
    if (trim(line).starts_with('#')) continue;
    if (contains(line, "-Xmx") || contains(line, "-XX:MaxHeapSize")) return JavaHeap::fixed;
    if (has_word(lower_case(line), "java") || has_word(line, "gatk")) heap = JavaHeap::by_limit;
  }
  return heap;
}

HiddenNeed hidden_need(const Report& run, double node_peak_bytes, JavaHeap heap) {
  constexpr double limit_for_each_heap_byte = 4;
  constexpr double cache_margin = 1.2;
  HiddenNeed need;
  double files = 0;
  for (const auto& node : run.nodes) files = std::max(files, reread_file_bytes(node, run));
  if (files > 0) {
    need = {
        (node_peak_bytes + files) * cache_margin,
        fmt::format("the job seems to reread up to {} of files, which is fast only while they fit in memory",
                    format_bytes(files))};
  }
  const bool is_sized_by_limit =
      heap == JavaHeap::by_limit || std::ranges::any_of(run.nodes, has_met_unsized_jvm) ||
      (heap == JavaHeap::unknown && std::ranges::any_of(run.nodes, may_have_had_unsized_jvm));
  if (is_sized_by_limit && node_peak_bytes * limit_for_each_heap_byte > need.node_bytes) {
    need = {node_peak_bytes * limit_for_each_heap_byte,
            "Java takes only a quarter of the limit for its heap, unless it is started with -Xmx"};
  }
  return need;
}

// What was written to no storage went through a pipe or a socket, and was read from one too.
double cached_read_bytes(const NodeReport& node) {
  const auto bytes = [&](Metric metric) { return node.values[metric].value_or(0); };
  if (!node.values[Metric::storage_read]) return 0;
  const double piped = std::max(0.0, bytes(Metric::written) - bytes(Metric::storage_written));
  return std::max(0.0, bytes(Metric::read) - bytes(Metric::storage_read) - piped);
}

double seconds_on_slow_storage(double bytes) {
  constexpr double bytes_a_second = 50 * mib;
  return bytes / bytes_a_second;
}

}  // namespace jobperf
