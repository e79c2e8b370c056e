#include "collect/wire.hpp"

#include <gtest/gtest.h>

#include "model/text.hpp"
#include "support/wire_line.hpp"

namespace jobperf::wire {
namespace {

std::string sample_line(Encoder& encoder, double cpu) {
  Sample sample{.time = 1798177551.25};
  sample.values[Metric::cpu] = cpu;
  sample.values[Metric::memory] = 123456789012;
  return encoder.encode(sample);
}

TEST(Wire, ASampleSurvivesALabel) {
  Encoder encoder("node 1");
  const auto message = Decoder().decode(" 12: " + sample_line(encoder, 1.5));
  ASSERT_TRUE(message);
  const auto& sample = std::get<Sample>(message->content);
  EXPECT_EQ(message->node, "node 1");
  EXPECT_EQ(sample.time, 1798177551.25);
  EXPECT_EQ(sample.values[Metric::cpu], 1.5);
  EXPECT_EQ(sample.values[Metric::memory], 123456789012);
  EXPECT_FALSE(sample.values[Metric::swap]);
}

TEST(Wire, GpusKeepTheirReasonsAndProcesses) {
  GpuSample gpu{.uuid = "GPU-a", .model = "A 100", .is_shared = true, .values = all_absent("not, here")};
  gpu.values[GpuMetric::memory] = 7;
  gpu.processes.items = {{5, "@jobperf1 a,b", 9}};
  const std::string lines = Encoder("n").encode(Sample{.gpus = {gpu, gpu}, .gpu_problem = "one is gone"});
  Decoder decoder;
  std::optional<Message> message;
  for (const auto line : split(lines, '\n')) message = decoder.decode(line);
  const auto& sample = std::get<Sample>(message.value().content);
  const GpuSample& second = sample.gpus.at(1);
  EXPECT_EQ(sample.gpu_problem, "one is gone");
  EXPECT_FALSE(sample.values[Metric::memory]);
  EXPECT_EQ(second.model, "A 100");
  EXPECT_EQ(*second.values[GpuMetric::memory], 7);
  EXPECT_EQ(second.values[GpuMetric::power].reason(), "not, here");
  EXPECT_EQ(second.processes.items.at(0).name, "@jobperf1 a,b");
}

TEST(Wire, ALookAndItsRequestArriveWithAnyNames) {
  const std::string name = "operator,() \n@jobperf1 %\xff";
  NodeActivity sent{.seconds = 10, .why_no_stacks = "not, here", .processes = {{.pid = 7}, {.rank = 0}}};
  sent.processes[0].function = name;
  sent.processes[0].sleep = Sleep::lock;
  sent.processes[1].time[Doing::mpi] = 7.5;
  const auto heard = std::get<NodeActivity>(Decoder().decode(Encoder("n1").encode(sent)).value().content);
  EXPECT_EQ(std::tuple(heard.seconds, heard.why_no_stacks, heard.gpu_percent),
            std::tuple(10, "not, here", std::nullopt));
  const ProcessActivity& first = heard.processes.at(0);
  EXPECT_EQ(std::tuple(first.pid, first.rank, first.function, first.sleep),
            std::tuple(7, std::nullopt, name, Sleep::lock));
  EXPECT_EQ(std::pair(heard.processes.at(1).rank.value(), heard.processes.at(1).time[Doing::mpi]),
            std::pair(0, 7.5));

  const LookRequest request = parse_look_request(trim(look_request_line({30, false, 2.5})));
  EXPECT_EQ(std::tuple(request.seconds, request.wants_stacks, request.delay_seconds),
            std::tuple(30, false, 2.5));
}

TEST(Wire, LongMessagesAreCutAndMayInterleave) {
  NodeSources sources;
  sources.absent[Metric::swap] = std::string(3000, '%') + "\n end";
  const std::string first = Encoder("a").encode(sources);
  const std::string second = Encoder("b").encode(sources);
  const auto lines = {split(first, '\n'), split(second, '\n')};
  Decoder decoder;
  std::string heard;
  for (size_t index = 0; index < lines.begin()->size(); ++index) {
    for (const auto& sender : lines) {
      EXPECT_LT(sender.at(index).size(), max_line_bytes);
      const auto message = decoder.decode(sender.at(index));
      if (!message) continue;
      heard += message->node;
      EXPECT_EQ(std::get<NodeSources>(message->content).absent[Metric::swap], sources.absent[Metric::swap]);
    }
  }
  EXPECT_EQ(heard, "ab");
}

TEST(Wire, NoiseDamageAndRepeatsYieldNothing) {
  Encoder encoder("a");
  const std::string line = sample_line(encoder, 1);
  Decoder decoder;
  EXPECT_FALSE(decoder.decode("Welcome to the cluster"));
  for (size_t at = 0; at + 1 < line.size(); ++at) {
    std::string damaged = line;
    damaged[at] = '#';
    EXPECT_FALSE(decoder.decode(damaged)) << damaged;
    EXPECT_FALSE(decoder.decode(line.substr(0, at))) << at;
  }
  EXPECT_TRUE(decoder.decode(line));
  EXPECT_FALSE(decoder.decode(line));
}

TEST(Wire, AMessageOfMoreThan10000LinesIsDropped) {
  const auto arrives = [](int parts) {
    Decoder decoder;
    bool has_arrived = false;
    for (int part = 1; part <= parts; ++part) {
      const auto line = with_checksum(fmt::format("a 0 {}/{} {}", part, parts, part == 1 ? "sample" : " x"));
      has_arrived = decoder.decode(line).has_value();
    }
    return has_arrived;
  };
  EXPECT_TRUE(arrives(10'000));
  EXPECT_FALSE(arrives(10'001));
}

}  // namespace
}  // namespace jobperf::wire
