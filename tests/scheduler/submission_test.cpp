#include "scheduler/submission.hpp"

#include <gtest/gtest.h>

#include "scheduler/script_wrapper.hpp"
#include "support/fake_root.hpp"

namespace jobperf {
namespace {

using Line = std::vector<std::string>;
using From = Submission::From;

TEST(SbatchLine, TheScriptIsTheFirstWordThatIsNoOptionOrValue) {
  for (const Line& options : std::vector<Line>{{},
                                               {"-N", "2", "-c4", "-HQ"},
                                               {"-vN", "2"},
                                               {"--nodes", "2", "--mem=1G", "--part", "gpu"},
                                               {"--exclusive", "--nice", "--hold", "--wait", "-k"},
                                               {"--wait-all-nodes", "1", "--comment", "--odd"},
                                               {"-c1", ":", "-c", "2"},
                                               {"--plugin-value", "7", "--plugin-switch", "-N1"}}) {
    Line words = options;
    words.insert(words.end(), {"./job.sh", "-N", "x"});
    const Submission line = read_sbatch_line(words);
    EXPECT_EQ(line.from, From::file);
    EXPECT_EQ(line.options, options);
    EXPECT_EQ(line.script, "./job.sh");
    EXPECT_EQ(line.arguments, (Line{"-N", "x"}));
  }
}

TEST(SbatchLine, AScriptAfterAnOptionIsItsValueOnlyIfThatIsKnownToTakeOne) {
  const FakeRoot folder({{"/a", "#!/bin/sh\n"}, {"/b", "#!/bin/sh\n"}});
  const std::string first = folder.path() + "/a";
  const std::string second = folder.path() + "/b";
  EXPECT_EQ(read_sbatch_line({"--x11", first, second}).script, first);
  EXPECT_EQ(read_sbatch_line({"--partition", first, second}).script, second);
  EXPECT_EQ(read_sbatch_line({"--chdir", folder.path(), "b"}).script, second);
}

TEST(SbatchLine, TheScriptMayBeTextOrStandardInputOrMissing) {
  const Submission wrap = read_sbatch_line({"-N2", "--wrap", "echo a", "-c2"});
  EXPECT_EQ(wrap.from, From::text);
  EXPECT_EQ(wrap.file_name, "wrap");
  EXPECT_EQ(wrap.options, (Line{"-N2", "--ignore-pbs", "-c2"}));
  EXPECT_TRUE(wrap.script.ends_with("\necho a\n"));
  EXPECT_EQ(read_sbatch_line({"-N2"}).from, From::input);
  EXPECT_EQ(read_sbatch_line({"--usage"}).from, From::nowhere);
  EXPECT_EQ(read_sbatch_line({"--wrap=true", "job.sh"}).from, From::nowhere);
}

TEST(QsubLine, HasAScriptACommandOrNeither) {
  const Submission file = read_qsub_line({"-V", "-l", "ncpus=1", "-hNIdle", "-C", "#X", "dir/job.sh"});
  EXPECT_EQ(file.script, "dir/job.sh");
  EXPECT_EQ(file.file_name, "job.sh");
  EXPECT_EQ(file.directive_prefix, "#X");
  EXPECT_EQ(read_qsub_line({"-q", "a", "--", "/bin/echo", "-I"}).arguments, (Line{"/bin/echo", "-I"}));
  EXPECT_EQ(read_qsub_line({"-q", "a", "-"}).from, From::input);
  EXPECT_EQ(read_qsub_line({"-VI"}).from, From::nowhere);
  EXPECT_EQ(read_qsub_line({"job.sh", "extra"}).from, From::nowhere);
}

std::string opening_of(std::string_view script, bool is_pbs) {
  const std::string wrapper = wrap_script({}, script, {.is_pbs = is_pbs, .executable = "/bin/jobperf"});
  return wrapper.substr(0, wrapper.find("# jobperf submit added"));
}

TEST(ScriptWrapper, KeepsSlurmsDirectivesOnTheirLines) {
  const std::string script =
      "#!/usr/bin/python3\n\f\n #SBATCH -c9\n#SBATCH -N2\n#PBS -q a\nimport os\n#SBATCH -N3";
  EXPECT_EQ(opening_of(script, false), "#!/bin/bash -p\n#\n#\n#SBATCH -N2\n#\n");
  EXPECT_TRUE(wrap_script({}, script, {}).ends_with(":\n" + script));
}

TEST(ScriptWrapper, JoinsTheLinesOfADirectiveAsQsubDoes) {
  const std::string script = ": run\n  #PBS -l a=1,\\ \nb=2\necho \\\nhi\n";
  EXPECT_EQ(opening_of(script, true), "#!/bin/bash -p\n#\n#PBS -l a=1,b=2\n");
  EXPECT_TRUE(
      wrap_script({}, script, {.is_pbs = true}).ends_with(":\n: run\n  #PBS -l a=1,b=2\necho \\\nhi\n"));
}

TEST(ScriptWrapper, LeavesAloneWhatItCouldBreak) {
  EXPECT_NE(why_not_wrapped({.options = {"--container-image=alpine"}}, "#!/bin/sh\n"), "");
  EXPECT_NE(why_not_wrapped({}, "#!/bin/sh\n#SBATCH --container=/bundle\n"), "");
  EXPECT_NE(why_not_wrapped({.directive_prefix = "REM"}, "#!/bin/sh\n"), "");
  EXPECT_EQ(why_not_wrapped({}, "#!/bin/sh\nsrun --container-image=alpine true\n"), "");
  EXPECT_EQ(why_not_wrapped({}, "#!/bin/sh\n##SBATCH --container=/bundle\n"), "");
}

TEST(ScriptWrapper, KnowsAScriptThatAsksForItsPath) {
  EXPECT_TRUE(asks_for_its_path("scontrol show job $SLURM_JOB_ID | awk -F= '/Command=/{print $2}'"));
  EXPECT_TRUE(asks_for_its_path("squeue -h -j $SLURM_JOB_ID -o %o"));
  EXPECT_FALSE(asks_for_its_path("# Command for each host\nscontrol show hostnames; command -v torchrun"));
}

}  // namespace
}  // namespace jobperf
