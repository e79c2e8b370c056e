#include "stacks/stack_sampler.hpp"

#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/process.hpp"
#include "stacks/unwinder.hpp"
#include "support/fake_root.hpp"

namespace jobperf::stacks {
namespace {

// Waits for the condition, however busy the machine is.
bool comes_true(const std::function<bool()>& condition) {
  for (const double deadline = os::now() + 30; os::now() < deadline; usleep(2000)) {
    if (condition()) return true;
  }
  return false;
}

std::string whole_stack_in(const std::string& file) {
  return "spinner::spin@" + file + " < spinner::with_buffer@" + file + " < public_call@" + file + " < ";
}

class Stacks : public testing::Test {
 protected:
  void SetUp() override {
    const std::string refusal = StackSampler().watch(getpid(), getpid());
    if (contains(refusal, "forbids") || contains(refusal, "this kernel")) GTEST_SKIP() << refusal;
  }
  void TearDown() override { end(); }

  // Leaves it waiting for a word.
  void start(const std::vector<std::string>& words) {
    auto [ours, theirs] = os::make_socket_pair();
    pid = os::spawn({.arguments = words}, [fd = theirs.get()] {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      dup2(fd, STDIN_FILENO);
      dup2(fd, STDOUT_FILENO);
    });
    line = std::move(ours);
    theirs.close();
    hear();
  }
  void hear() const {
    std::string heard;
    ASSERT_TRUE(os::read_some(line.get(), heard));
  }
  void go_on() const { ASSERT_TRUE(os::write_all(line.get(), "\n")); }
  void watch() {
    ASSERT_EQ(sampler.watch(pid, pid), "");
    go_on();
  }
  void end() {
    if (pid == 0) return;
    kill(pid, SIGKILL);
    waitpid(std::exchange(pid, 0), nullptr, 0);
  }
  std::string copy_of(const std::string& program) const {
    std::filesystem::copy_file(program, folder.path() + "/copy");
    return folder.path() + "/copy";
  }

  // Whether a sample comes that has each of the parts. One is written "[call] NAME@FILE < NAME@FILE < whole".
  testing::AssertionResult shows(const std::vector<std::string>& parts) {
    std::string text;
    bool is_found = false;
    const auto take = [&](const StackSample& sample) {
      text = sample.follows_system_call ? "[call] " : "[] ";
      for (const auto& frame : sample.frames)
        text.append(frame.function).append("@").append(frame.file) += " < ";
      text += sample.is_whole ? "whole" : "cut";
      size_t found = 0;
      for (const auto& part : parts) found += contains(text, part) ? 1U : 0U;
      is_found |= found == parts.size();
    };
    const auto has_come = [&] {
      sampler.drain(take);
      return is_found;
    };
    return testing::AssertionResult(comes_true(has_come)) << "the last was " << text;
  }

  FakeRoot folder{{}};
  StackSampler sampler;
  int pid = 0;
  os::Fd line;
};

TEST_F(Stacks, NameTheCallersByTheirPublicNames) {
  start({SPINNER});
  watch();
  EXPECT_TRUE(
      shows({"[] " + whole_stack_in("spinner") + "main@spinner", "@libc.so.6", "_start@spinner < whole"}));
}

TEST_F(Stacks, NameOnlyWhatAStrippedProgramExports) {
  start({SPINNER "-stripped"});
  watch();
  EXPECT_TRUE(shows({"[] @spinner-stripped < @spinner-stripped < @spinner-stripped < main@", "whole"}));
}

TEST_F(Stacks, AreWholeInAStaticProgramWithoutAnIndex) {
  start({SPINNER "-static"});
  watch();
  EXPECT_TRUE(shows({whole_stack_in("spinner-static") + "main@", "whole"}));
}

TEST_F(Stacks, AreNamedInAProgramThatAPipeHasReplaced) {
  const std::string program = copy_of(SPINNER);
  start({program});
  ASSERT_EQ(unlink(program.c_str()), 0);
  ASSERT_EQ(mkfifo(program.c_str(), 0600), 0);
  watch();
  EXPECT_TRUE(shows({whole_stack_in("copy"), "whole"}));
}

TEST_F(Stacks, AreNamedInALibraryThatWasLoadedLaterAndDeleted) {
  start({SPINNER, "library", copy_of(SPINNER "-library.so")});
  watch();
  EXPECT_TRUE(shows({whole_stack_in("copy") + "main@spinner", "whole"}));
}

TEST_F(Stacks, FollowAnExec) {
  start({SPINNER, "exec", SPINNER "-static"});
  watch();
  hear();
  go_on();
  EXPECT_TRUE(shows({whole_stack_in("spinner-static"), "whole"}));
}

TEST_F(Stacks, LeadOutOfTheVdso) {
  start({SPINNER, "clock"});
  watch();
  EXPECT_TRUE(shows({"@[vdso] < ", "clock_gettime@libc.so.6 < spinner::read_clock@", "whole"}));
}

TEST_F(Stacks, LeadOutOfASignalHandler) {
  start({SPINNER, "handler"});
  watch();
  EXPECT_TRUE(shows({"[] spinner::spin@", "raise@libc.so.6", "public_call@"}));
}

TEST_F(Stacks, TellOfASystemCall) {
  start({SPINNER, "calls"});
  watch();
  EXPECT_TRUE(shows({"[call] getppid@libc.so.6 < spinner::make_system_calls@"}));
}

TEST_F(Stacks, AreCutWhereTheCopyEnds) {
  start({SPINNER, "deep"});
  watch();
  EXPECT_TRUE(shows({"[] spinner::spin@spinner < spinner::with_buffer@spinner < cut"}));
}

TEST_F(Stacks, LeadOutOfCodeMadeAtRunTimeByItsFramePointer) {
  start({SPINNER, "new-code"});
  watch();
  EXPECT_TRUE(shows({"[] @ < spinner::run_new_code@spinner < "}));
}

TEST_F(Stacks, OutliveTheirThreadAndProcess) {
  start({SPINNER, "thread"});
  go_on();
  hear();
  const std::string threads = "/proc/" + std::to_string(pid) + "/task";
  int thread = 0;
  for (const auto& name : os::list_names(threads)) {
    if (std::stoi(name) != pid) thread = std::stoi(name);
  }
  ASSERT_EQ(sampler.watch(pid, thread), "");
  EXPECT_TRUE(shows({whole_stack_in("spinner"), "@libc.so.6 < whole"}));
  go_on();
  ASSERT_TRUE(comes_true([&] { return os::list_names(threads).size() == 1; }));
  const int process = pid;
  end();
  sampler.drain([&](const StackSample& sample) {
    EXPECT_EQ(sample.pid, process);
    EXPECT_EQ(sample.thread, thread);
    EXPECT_NE(sample.frames.front().file, "");
  });
  sampler.forget(thread);
  sampler.forget(thread);
  EXPECT_EQ(sampler.watch(process, thread), "the thread has ended");
}

// A damaged program would not run, so one real sample is unwound as if each damaged copy had been mapped.
TEST_F(Stacks, SurviveDamagedFiles) {
  start({SPINNER});
  SampleRing ring;
  ASSERT_EQ(ring.open(pid, 1000, size_t{64} * 1024), 0);
  go_on();
  std::vector<char> buffer;
  std::vector<CodePlace> places;
  Snapshot snapshot;
  CodeFiles sound_files;
  CodeMap sound_code(sound_files, pid);
  ASSERT_TRUE(comes_true([&] {
    snapshot = ring.next(buffer).snapshot;
    return Unwinder().unwind(snapshot, sound_code, pid, places) && places.size() > 5;
  }));
  const int ended = pid;
  end();

  const std::string sound = os::read_file(SPINNER).value();
  const std::string path = folder.path() + "/damaged";
  // In this small program, addresses are offsets. The tables for unwinding are followed by little else.
  const std::uint64_t start = snapshot.registers[program_counter] - places.front().address;
  const auto index = places.front().elf->frame_index();
  const std::array<std::pair<size_t, size_t>, 3> targets = {
      {{0, 1024}, {index.base, 1024}, {0, sound.size()}}};
  const char* wanted_seeds = std::getenv("DAMAGED_FILES");
  size_t with_callers = 0;
  for (unsigned seed = 0; seed < (wanted_seeds != nullptr ? std::stoul(wanted_seeds) : 150); ++seed) {
    auto random = [state = seed](size_t limit) mutable {
      return static_cast<size_t>(rand_r(&state)) % limit;
    };
    std::string bytes = sound;
    const auto [from, length] = targets.at(seed % targets.size());
    for (size_t left = random(length / 16); left > 0; --left)
      bytes.at(from + random(length)) = static_cast<char>(random(256));
    if (seed % 5 == 0) bytes.resize(random(bytes.size()));
    folder.write({{"/damaged", bytes}});
    struct stat status{};
    ASSERT_EQ(stat(path.c_str(), &status), 0);

    CodeFiles files;
    CodeMap code(files, ended);
    code.add({.start = start, .end = start + sound.size(), .inode = status.st_ino, .path = path});
    Unwinder().unwind(snapshot, code, ended, places);
    ASSERT_EQ(places.at(0).file->name, "damaged") << seed;
    for (const auto& place : places) {
      EXPECT_LE(place.elf != nullptr ? files.function_at(*place.file, place.address).size() : 0, 200U)
          << seed;
    }
    with_callers += places.size() > 1 ? 1U : 0U;
    unlink(path.c_str());
  }
  EXPECT_GT(with_callers, 0U);
}

// Each of these rules, put in place of a function's own, would crash libunwind or hold it for ever.
TEST_F(Stacks, SurviveRulesThatFaultOrLoop) {
  using namespace std::string_view_literals;
  const std::string sound = os::read_file(SPINNER).value();
  ElfCache cache;
  ElfFile elf(cache, os::open_to_read(SPINNER));
  const auto index = elf.frame_index();
  for (const auto rules : {"\x09\x03\x80\x80\x80\x80\x80\x80\x80\x01"sv,  // a register far beyond all
                           "\x0f\x08\x31\x08\x3f\x24\x09\xff\x1b\x96"sv,  // the least number by -1
                           "\x0f\x03\x2f\xfd\xff"sv}) {                   // a jump to itself
    const std::uint64_t pair = elf.word_at(index.address + (index.entries - 1) * sizeof pair).value();
    const std::uint64_t function = index.base + static_cast<std::uint64_t>(static_cast<std::int32_t>(pair));
    const std::uint64_t entry = index.base + (pair >> 32);
    constexpr size_t entry_header_bytes = 17;
    std::string bytes = sound;
    bytes.replace(entry + entry_header_bytes, rules.size(), rules);
    bytes.at(entry) = static_cast<char>(entry_header_bytes - sizeof(std::uint32_t) + rules.size());
    const std::string path = folder.path() + "/damaged";
    folder.write({{"/damaged", bytes}});
    struct stat status{};
    ASSERT_EQ(stat(path.c_str(), &status), 0);

    CodeFiles files;
    CodeMap code(files, 0);
    code.add({.end = sound.size(), .inode = status.st_ino, .path = path});
    Snapshot snapshot;
    snapshot.registers[program_counter] = function;
    std::vector<CodePlace> places;
    EXPECT_FALSE(Unwinder().unwind(snapshot, code, 0, places));
    EXPECT_NE(places.at(0).elf, nullptr);
  }
}

}  // namespace
}  // namespace jobperf::stacks
