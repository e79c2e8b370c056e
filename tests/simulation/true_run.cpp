#include "simulation/true_run.hpp"

#include <algorithm>
#include <array>

#include "model/units.hpp"

namespace jobperf::simulation {
namespace {

// Stretches of steady use, some of them brief spikes.
Task invent_task(Dice& dice, int step, int start, int end, bool works) {
  Task task{step, start};
  while (task.end() < end) {
    const bool is_spike = dice.one_in(5);
    const Use use{dice.between(2, 40) / 10.0, dice.between(64, is_spike ? 8000 : 1000) * mib,
                  dice.between(0, 3) * 100 * kib, static_cast<double>(dice.between(0, 25))};
    const int length = std::min(end - task.end(), is_spike ? dice.between(1, 3) : dice.between(5, 60));
    task.seconds.insert(task.seconds.end(), static_cast<size_t>(length), works ? use : Use{1e-5, 4 * mib});
  }
  return task;
}

// Some run side by side, some in turn, and some after a pause.
void add_steps(Dice& dice, TrueRun& run) {
  for (int time = dice.between(0, 6); run.steps < 3 && time + 2 <= run.seconds; ++run.steps) {
    const int end =
        std::min(run.seconds, time + (dice.one_in(3) ? dice.between(2, 12) : dice.between(20, 150)));
    const size_t certain = dice.below(run.nodes.size());
    for (auto& node : run.nodes) {
      if (end <= node.held_until && (&node == &run.nodes[certain] || dice.one_in(2)))
        node.tasks.push_back(invent_task(dice, run.steps, time, end, true));
    }
    time = dice.one_in(4) ? dice.between(time, end) : end + dice.between(0, 15);
  }
}

TrueRun invent_run(Dice& dice, double start_time, const char* state) {
  TrueRun run{
      .start_time = start_time, .seconds = dice.between(20, 240), .state = state, .has_gpus = dice.one_in(3)};
  const int nodes = dice.between(1, 4);
  for (int number = 1; number <= nodes; ++number)
    run.nodes.push_back({"n" + std::to_string(number), run.seconds});
  if (nodes > 1 && dice.one_in(5)) run.nodes.back().held_until = dice.between(10, run.seconds - 5);
  const bool has_script = !dice.one_in(5);  // salloc has none
  if (has_script)
    run.nodes.front().tasks.push_back(invent_task(dice, script_step, 0, run.seconds, dice.one_in(2)));
  add_steps(dice, run);
  return run;
}

}  // namespace

void Use::add(const Use& other) {
  for (const auto field : {&Use::cores, &Use::memory_bytes, &Use::read_bytes, &Use::gpu_percent})
    this->*field += other.*field;
}

Use TrueNode::at(int time) const {
  Use use;
  for (const auto& task : tasks) {
    if (task.runs_at(time)) use.add(task.at(time));
  }
  return use;
}

bool TrueNode::works_at(int time) const {
  return std::ranges::any_of(tasks, [&](const Task& task) { return task.runs_at(time); });
}

double TrueRun::total(double Use::* field, std::optional<size_t> node) const {
  double sum = 0;
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (int time = 0; node.value_or(index) == index && time < seconds; ++time)
      sum += nodes[index].at(time).*field;
  }
  return sum;
}

double TrueRun::peak(double Use::* field, std::optional<size_t> node) const {
  double highest = 0;
  for (int time = 0; time < seconds; ++time) {
    double sum = 0;
    for (size_t index = 0; index < nodes.size(); ++index)
      sum += node.value_or(index) == index ? nodes[index].at(time).*field : 0;
    highest = std::max(highest, sum);
  }
  return highest;
}

double TrueRun::node_seconds() const {
  double sum = 0;
  for (const auto& node : nodes) sum += node.held_until;
  return sum;
}

std::vector<TrueRun> invent_job(Dice& dice) {
  constexpr std::array endings{"COMPLETED", "COMPLETED", "RUNNING", "RUNNING", "TIMEOUT", "NODE_FAIL"};
  std::vector<TrueRun> runs;
  double time = 1.8e9;
  while (runs.size() < 2 && dice.one_in(6)) {
    runs.push_back(invent_run(dice, time, dice.one_in(2) ? "REQUEUED" : "NODE_FAIL"));
    time += runs.back().seconds + dice.between(1, 120);
  }
  runs.push_back(invent_run(dice, time, endings.at(dice.below(endings.size()))));
  return runs;
}

Cluster invent_cluster(Dice& dice) {
  return {!dice.one_in(5), dice.one_in(3), !dice.one_in(5), dice.one_in(3) ? 1 : 30};
}

}  // namespace jobperf::simulation
