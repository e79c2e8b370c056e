// The limits of docs/limits.md that no command's test reaches.

#include <gtest/gtest.h>

#include "analysis/workload_name.hpp"
#include "daemon/checkpoint.hpp"
#include "fuzz/targets.hpp"
#include "model/spellings.hpp"
#include "os/file.hpp"
#include "probe/launcher.hpp"
#include "scheduler/slurm/step_rules.hpp"
#include "scheduler/submission.hpp"
#include "web/link_files.hpp"

namespace jobperf::fuzz {
namespace {

constexpr size_t sixteen_mib = 16U << 20U;

TEST(Limits, ATimeHasAtMost100Bytes) {
  constexpr double now = 1'800'000'000;
  EXPECT_EQ(parse_length(std::string(98, '0') + "5s"), 5);
  EXPECT_FALSE(parse_length(std::string(99, '0') + "5s"));
  EXPECT_EQ(parse_since("now" + std::string(97, ' '), now), now);
  EXPECT_FALSE(parse_since("now" + std::string(98, ' '), now));
}

TEST(Limits, ANameOfMoreThan1024BytesIsAWorkloadOfItsOwn) {
  const std::string start(1022, 'a');
  EXPECT_EQ(name_pattern(start + "_7"), start + "_*");
  EXPECT_EQ(name_pattern(start + "_77"), start + "_77");
}

TEST(Limits, ALinkFileOfMoreThan16MibNamesNoJob) {
  const FakeRoot root({});
  const std::string path = put_file(root, "/link", "7 8\nlab\njob\nhttp://n1/\n");
  EXPECT_EQ(web::read_link_file(path).job_ids, std::vector<std::string>({"7", "8"}));
  std::filesystem::resize_file(path, sixteen_mib + 1);
  EXPECT_TRUE(web::read_link_file(path).job_ids.empty());
}

TEST(Limits, AJobOfMoreThan16MibInACheckpointIsDamaged) {
  const FakeRoot root({});
  const std::string job = os::read_file(TEST_DATA "/../fuzz/seeds/checkpoint/one-job").value();
  const std::string path =
      put_file(root, "/jobs", "jobperfd jobs 1 boot\n" + job + std::string(sixteen_mib, ' ') + job);
  EXPECT_EQ(daemon::load_checkpoint(path, "boot").jobs.size(), 1);
  EXPECT_TRUE(os::exists(path + ".damaged"));
}

// Work that grew with the square of the length would take hours over either of these two.
TEST(Limits, ALongCommandLineOfSbatchIsReadInOnePass) {
  const Submission line = read_sbatch_line(std::vector<std::string>(100'000, "--wrap=a"));
  EXPECT_TRUE(line.script.ends_with("\na\n"));
}

TEST(Limits, OnlyTheFirst64SourcedFilesAreSearched) {
  std::string script;
  for (int number = 1; number <= 100; ++number) script += "source " + std::to_string(number) + ".sh\n";
  EXPECT_EQ(probe::sourced_paths(script).back(), "64.sh");
}

TEST(Limits, ASettingsFileOfSlurmsOfMoreThan16MibIsNotRead) {
  const FakeRoot root({});
  const std::string path = put_file(root, "/gres.conf", "AutoDetect=NVML # for all\n");
  EXPECT_EQ(slurm::read_settings_file(path), "autodetect=nvml \n");
  std::filesystem::resize_file(path, sixteen_mib + 1);
  EXPECT_FALSE(slurm::read_settings_file(path));
}

TEST(Limits, ALongLineOfAShellsScriptIsReadInOnePass) {
  std::string line(500'000, ' ');
  while (line.size() < 1'000'000) line += "xjobs";
  EXPECT_FALSE(probe::counts_background_commands(line));
  EXPECT_TRUE(probe::counts_background_commands(line + "; jobs"));
}

}  // namespace
}  // namespace jobperf::fuzz
