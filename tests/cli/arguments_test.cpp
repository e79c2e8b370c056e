#include "cli/arguments.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace jobperf::cli {
namespace {

using Texts = std::vector<std::string>;

Arguments arguments_of(std::string_view line) {
  const auto words = split(line, ' ');
  return parse_arguments({words.begin(), words.end()});
}

std::string usage_error_of(std::string_view line) {
  try {
    arguments_of(line);
  } catch (const UsageError& error) {
    return error.what();
  }
  return "";
}

TEST(CommandTable, NamesOnlyFlagsThatExistAndEveryFlagHasACommand) {
  std::string all;
  for (const auto& command : commands()) {
    EXPECT_EQ(find_command(command.name), &command);
    all.append(command.flags).append(" ").append(command.unlisted_flags).append(" ");
    for (const auto list : {command.flags, command.unlisted_flags, command.refused_flags}) {
      for (const auto name : split(list, ' '))
        EXPECT_EQ(std::ranges::count(flags(), name, &Flag::name), 1) << name;
    }
  }
  for (const auto& flag : flags()) {
    EXPECT_EQ(find_flag(flag.name), &flag);
    EXPECT_EQ(is_listed(all, flag.name), flag.read != nullptr) << flag.name;
  }
}

TEST(CommandTable, EveryExampleWorks) {
  for (const auto& command : commands()) {
    if (command.summary.empty()) continue;
    const auto arguments = arguments_of(command.example.substr(0, command.example.find_first_of("&>")));
    EXPECT_EQ(arguments.command, command.name);
    EXPECT_EQ(arguments.warnings, Texts()) << command.example;
  }
}

TEST(ParseArguments, AProgramKeepsItsOwnFlags) {
  const auto run = arguments_of("-rate 00:00:10 run -w ls --help -- -l");
  EXPECT_EQ(run.command, "run");
  EXPECT_EQ(run.program, (Texts{"ls", "--help", "--", "-l"}));
  EXPECT_EQ(run.rate_seconds, 10);
  EXPECT_EQ(arguments_of("attach 7 --node n1 -- top -w").program, (Texts{"top", "-w"}));
}

TEST(ParseArguments, HelpIsForTheCommandAndNeedsNoOperands) {
  for (const char* line : {"recordings prune --help", "-h recordings prune", "help recordings prune"}) {
    EXPECT_EQ(arguments_of(line).command, "help");
    EXPECT_EQ(arguments_of(line).topic, "recordings prune");
  }
}

TEST(ParseArguments, JobsInSlurmsSpellings) {
  const auto one = arguments_of("top 5;west -M west");
  EXPECT_EQ(one.job, "5");
  EXPECT_EQ(one.scheduler.cluster, "west");
  EXPECT_EQ(arguments_of("123_[1,3]").job, "123_[1,3]");
  const auto several = arguments_of("list 51,123_[1,3%2],53;west 54;west");
  EXPECT_EQ(several.more_jobs, (Texts{"51", "123_[1,3%2]", "53", "54"}));
  EXPECT_EQ(several.scheduler.cluster, "west");
  EXPECT_FALSE(several.is_one_of_several);
  EXPECT_TRUE(arguments_of("seff 51,52").is_one_of_several);
}

TEST(ParseArguments, AFlagWithoutEffectGetsOneWarningThatNamesIt) {
  const std::map<std::string, std::string> idle{{"run -http-port 80 true", "-http-port"},
                                                {"-http-disable-auth 7", "-http-disable-auth"},
                                                {"recordings -rate 5s -rate 6s", "-rate"},
                                                {"seff 7 --steps", "--steps"},
                                                {"-load --rate=5s", "--rate"},
                                                {"top -load -rate 5s", "-rate"},
                                                {"list --steps", "--steps"},
                                                {"list --started today", "--started"},
                                                {"list -load -engine pbs", "-engine"},
                                                {"run -M west true", "-M"},
                                                {"run -record-db x true", "-record-db"},
                                                {"--json --all 7", "--all"},
                                                {"--json --steps -load", "--steps"},
                                                {"export --processes", "--processes"},
                                                {"export --json --format csv", "--json"},
                                                {"export -load", "-load"},
                                                {"url --json", "--json"},
                                                {"attach --started today", "--started"},
                                                {"completion bash --format csv", "--format"},
                                                {"-load --started soon", "--started"}};
  for (const auto& [line, flag] : idle) {
    const auto warnings = arguments_of(line).warnings;
    ASSERT_EQ(warnings.size(), 1U) << line;
    EXPECT_TRUE(warnings.front().starts_with(flag + " ")) << warnings.front();
  }
}

TEST(ParseArguments, AFlagWithAnEffectGetsNone) {
  for (const char* line :
       {"run -http -http-port 80 -http-disable-auth true", "-load -w -rate 5s", "-load -http -rate 5s",
        "top -rate 1s", "run -record -record-db x true", "--json --all", "--json --steps 7",
        "export --processes --output a.html", "export --json", "list -load --started today -M west",
        "list 7 --started today", "seff 7 -load -record-db x", "list -w=false"})
    EXPECT_EQ(arguments_of(line).warnings, Texts()) << line;
}

TEST(ParseArguments, WrongUsageNamesItsCause) {
  const std::map<std::string, std::string> causes{
      {"export -w", "-w goes with the report or batch or run; see 'jobperf export --help'."},
      {"7 --since 1d", "goes with list"},
      {"7 --csv=false", "goes with list"},
      {"compare 7 8 -load", "-load goes with"},
      {"seff 7 -record", "-record goes with"},
      {"top -debug", "top takes no -debug"},
      {"seff 7 --json", "seff takes no --json"},
      {"list --json --csv", "Choose"},
      {"top 1,2", "one job at a time"},
      {"attach 1,2", "one job at a time"},
      {"-http 1,2", "one job at a time"},
      {"export 1,2", "one job at a time"},
      {"1 2", "'1,2'"},
      {"list 1,,2", "nor a job id"},
      {"1,", "nor a job id"},
      {"5;west -M east", "cluster east"},
      {"list 5;west 6;east", "cluster west"},
      {"5;all", "one cluster"},
      {"help frobnicate", "no command 'frobnicate'"},
      {"completion fish", "bash or zsh"}};
  for (const auto& [line, cause] : causes)
    EXPECT_TRUE(contains(usage_error_of(line), cause)) << line << ": " << usage_error_of(line);
}

}  // namespace
}  // namespace jobperf::cli
