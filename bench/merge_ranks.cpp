// Takes what 1,000 invented nodes of 64 ranks say of a look from the wire to the text and the JSON. It prints
// the text, and then the size of the JSON.
#include <iostream>

#include "collect/wire.hpp"
#include "model/text.hpp"
#include "session/judge.hpp"
#include "sources/source.hpp"
#include "view/json.hpp"
#include "view/why_text.hpp"

namespace jobperf {
namespace {

constexpr int nodes = 1000;
constexpr int ranks_a_node = 64;
constexpr double look_seconds = 10;

// Every hundredth rank is slow.
NodeActivity activity_of(int node, double time) {
  NodeActivity activity{.end_time = time, .seconds = look_seconds};
  for (int rank = node * ranks_a_node; rank < (node + 1) * ranks_a_node; ++rank) {
    ProcessActivity& process = activity.processes.emplace_back(ProcessActivity{
        .pid = rank, .name = "solver", .rank = rank, .function = "solve", .mpi_call = "MPI_Barrier"});
    process.time[Doing::mpi] = rank % 100 == 0 ? 0.5 : 7;
    process.time[Doing::compute] = look_seconds - process.time[Doing::mpi];
    activity.time.add(process.time);
  }
  return activity;
}

void merge() {
  constexpr double now = 100;
  Job job{.id = "1", .name = "solver", .state = "RUNNING", .start_time = 0, .elapsed_seconds = now};
  job.requested = {nodes, nodes * ranks_a_node, 0, 0, 3600};
  sources::Context context;
  Timeline& timeline = context.live[job.key()];
  wire::Decoder decoder;
  for (int node = 0; node < nodes; ++node) {
    const std::string name = "n" + std::to_string(node);
    job.nodes.push_back({name, ranks_a_node});
    const std::string lines = wire::Encoder(name).encode(activity_of(node, now));
    for (const auto line : split(lines, '\n')) {
      if (auto message = decoder.decode(line))
        timeline.apply(name, std::make_shared<const NodeActivity>(std::get<NodeActivity>(message->content)));
    }
  }
  Report report = build_report({.id = job.id, .jobs = {job}}, sources::gather_from(context), now);
  judge(report, {}, nullptr, false);
  std::cout << view::why_report(report, false, {})
            << view::json_report(report, view::JsonLayout::indented).size() << " bytes of JSON\n";
}

}  // namespace
}  // namespace jobperf

int main() {
  try {
    jobperf::merge();
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  }
  return 1;
}
