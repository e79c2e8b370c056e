#include "scheduler/array_tasks.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "scheduler/slurm/job_id.hpp"

namespace jobperf {
namespace {

struct IndexRange {
  std::int64_t first;
  std::int64_t last;
  std::int64_t step;
};

// A step above 1 takes three indices to be worth it.
std::vector<IndexRange> ranges_of_indices(const TaskIndices& indices) {
  const std::vector sorted(indices.begin(), indices.end());
  std::vector<IndexRange> ranges;
  for (size_t first = 0; first < sorted.size();) {
    const std::int64_t step = first + 1 < sorted.size() ? sorted[first + 1] - sorted[first] : 1;
    size_t last = first;
    while (last + 1 < sorted.size() && sorted[last + 1] - sorted[last] == step) ++last;
    if (step > 1 && last < first + 2) last = first;
    ranges.push_back({sorted[first], sorted[last], step});
    first = last + 1;
  }
  return ranges;
}

std::string text_of_range(const IndexRange& range) {
  if (range.first == range.last) return std::to_string(range.first);
  return fmt::format("{}-{}{}", range.first, range.last,
                     range.step > 1 ? fmt::format(":{}", range.step) : "");
}

}  // namespace

TaskIndices task_indices(const Job& job) {
  std::string_view rest = job.id;
  take_until(rest, job.engine == "slurm" ? '_' : '[');
  return slurm::expand_indices(job.engine == "slurm" ? rest : take_until(rest, ']'));
}

std::vector<std::string> array_options(const Job& job, const TaskIndices& indices) {
  std::vector<std::string> texts;
  for (IndexRange range : ranges_of_indices(indices)) {
    // qsub refuses a range of one, so this steps over the second.
    if (job.engine != "slurm" && range.first == range.last) range = {range.first, range.first + 1, 2};
    texts.push_back((job.engine == "slurm" ? "" : "-J ") + text_of_range(range));
  }
  if (job.engine == "slurm" && !texts.empty()) return {"--array=" + join(texts, ",")};
  return texts;
}

std::string submit_line(const Job& job, const std::string& array_option,
                        const std::vector<std::string>& directives) {
  std::vector<std::string> words;
  for (const auto& line : directives) {
    for (const auto word : split(line, ' ')) {
      if (!word.starts_with('#')) words.push_back(shell_word(word));
    }
  }
  words.emplace_back("SCRIPT");
  return (job.engine == "slurm" ? "sbatch " : "qsub ") + array_option + " " + join(words, " ");
}

}  // namespace jobperf
