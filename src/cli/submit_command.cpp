#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/output.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "scheduler/script_wrapper.hpp"

namespace jobperf::cli {
namespace {

using From = Submission::From;
namespace fs = std::filesystem;

// A file of a given name, in a folder of its own that goes with it.
class TemporaryScript {
 public:
  TemporaryScript(const std::string& name, std::string_view text) {
    std::error_code unusable;
    const fs::path chosen = fs::temp_directory_path(unusable);
    std::string folder = (unusable ? "/tmp" : chosen) / "jobperf-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) os::throw_errno("cannot make " + folder);
    path_ = fs::path(folder) / name;
    if (os::write_all(os::create_file(path_).get(), text)) return;
    const int error = errno;
    remove();
    throw std::system_error(error, std::generic_category(), "cannot write " + path_.string());
  }
  TemporaryScript(const TemporaryScript&) = delete;
  TemporaryScript& operator=(const TemporaryScript&) = delete;
  ~TemporaryScript() { remove(); }

  std::string path() const { return path_; }

 private:
  void remove() const {
    std::error_code ignored;
    fs::remove_all(path_.parent_path(), ignored);
  }

  fs::path path_;
};

// Empty if the scheduler is to say what is wrong with it. Only an ordinary file can then be read again.
std::optional<std::string> script_text(const Submission& line) {
  constexpr size_t largest_bytes = 64U << 20U;  // sixteen times Slurm's usual limit
  if (line.from == From::text) return line.script;
  const os::Fd file = line.from == From::file ? os::open_to_read(line.script) : os::Fd(dup(STDIN_FILENO));
  std::error_code unknown;
  if (!file || fs::is_directory(line.script, unknown)) return std::nullopt;
  std::string text;
  while (os::read_some(file.get(), text)) {
    if (text.size() > largest_bytes) throw Error("The script is larger than 64 MiB, and was not submitted.");
  }
  return text;
}

// From now on this process and its children, and nobody else, find the substitute at that path.
bool put_in_place_of(const std::string& path, const std::string& substitute) {
  const auto write = [](const char* file, const std::string& text) {
    return os::write_all(os::Fd(open(file, O_WRONLY | O_CLOEXEC)).get(), text);
  };
  const std::string users = fmt::format("{0} {0} 1", getuid());
  const std::string groups = fmt::format("{0} {0} 1", getgid());
  return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && write("/proc/self/setgroups", "deny") &&
         write("/proc/self/uid_map", users) && write("/proc/self/gid_map", groups) &&
         mount(substitute.c_str(), path.c_str(), nullptr, MS_BIND, nullptr) == 0;
}

// A site may forbid it, and a half-made namespace cannot be left, so a child tries first.
bool can_put_in_place_of(const std::string& path, const std::string& substitute) {
  const int child = fork();
  if (child == 0) _exit(put_in_place_of(path, substitute) ? 0 : 1);
  int status = 1;
  waitpid(child, &status, 0);
  return status == 0;
}

class Submitter {
 public:
  explicit Submitter(const Arguments& arguments) : typed_(arguments.program) {
    const auto scheduler = require_scheduler(arguments.scheduler);
    program_ = scheduler->submit_program();
    wrapping_ = {.is_pbs = program_.ends_with("qsub"),
                 .executable = os::own_executable(),
                 .scheduler_folder = fs::path(program_).parent_path()};
    for (const auto& flag : arguments.typed_flags) {
      // The job may start in another folder.
      const bool is_relative = flag.starts_with("-record-db=") && !arguments.database_path.starts_with('~');
      wrapping_.batch_flags.push_back(
          is_relative ? "-record-db=" + fs::absolute(arguments.database_path).string() : flag);
    }
    line_ = wrapping_.is_pbs ? read_qsub_line(typed_) : read_sbatch_line(typed_);
    // sbatch would take -http for -h, and print its help.
    for (const auto& word : line_.options) {
      if (is_own_flag(*find_command(arguments.command), word))
        throw UsageError(fmt::format("{} is jobperf's own flag, so put it right after 'submit'.", word));
    }
  }

  int submit() {
    if (line_.from == From::nowhere) return hand_over(typed_);
    if (line_.from == From::command)
      return hand_over(line_of("--", wrap_command(line_.arguments, wrapping_)));
    const auto script = script_text(line_);
    if (!script) return hand_over(typed_);
    if (line_.from != From::text && is_refused(*script, wrapping_.is_pbs))
      return submit_as_it_is(*script, "");
    if (const std::string why = why_not_wrapped(line_, *script); !why.empty())
      return submit_as_it_is(*script, why);
    if (!os::exists(wrapper_shell))
      return submit_as_it_is(*script, std::string("that needs ") + wrapper_shell);
    const std::string text = wrap_script(line_, *script, wrapping_);
    if (line_.from == From::input) return hand_over_as_input(text);
    std::optional<TemporaryScript> wrapper;
    try {
      wrapper.emplace(line_.file_name, text);
    } catch (const std::system_error& error) {
      return submit_as_it_is(*script, std::string("jobperf ") + error.what());
    }
    if (wrapping_.is_pbs || !is_ordinary_file() || !asks_for_its_path(*script))
      return hand_over(line_of(wrapper->path(), line_.arguments));
    // Slurm notes the path that sbatch has read, and this script will ask for it.
    if (can_put_in_place_of(line_.script, wrapper->path()) && put_in_place_of(line_.script, wrapper->path()))
      return hand_over(typed_);
    return submit_as_it_is(*script, "its script asks Slurm for its own path, which jobperf cannot keep here");
  }

 private:
  bool is_ordinary_file() const {
    std::error_code unknown;
    return line_.from == From::file && fs::is_regular_file(line_.script, unknown) &&
           !line_.script.starts_with("/dev/");
  }

  std::vector<std::string> line_of(const std::string& script, const std::vector<std::string>& rest) const {
    std::vector<std::string> words = line_.options;
    words.push_back(script);
    words.insert(words.end(), rest.begin(), rest.end());
    return words;
  }

  int hand_over(std::vector<std::string> words) const {
    words.insert(words.begin(), program_);
    return os::run_in_foreground({std::move(words), os::environment()}, os::OnTerminate::pass_on);
  }

  int submit_as_it_is(const std::string& script, const std::string& why) const {
    if (!why.empty())
      complain("The job will not be recorded, as " + why + ". 'jobperf JOB' still reports on it.");
    // What came through a pipe cannot be read again.
    return line_.from == From::text || is_ordinary_file() ? hand_over(typed_) : hand_over_as_input(script);
  }

  int hand_over_as_input(const std::string& script) const {
    const os::Fd copy(memfd_create("script", 0));
    if (!os::write_all(copy.get(), script)) os::throw_errno("cannot keep the script");
    lseek(copy.get(), 0, SEEK_SET);
    dup2(copy.get(), STDIN_FILENO);
    return hand_over(line_.from == From::input ? typed_ : line_of("/dev/stdin", line_.arguments));
  }

  std::vector<std::string> typed_;
  std::string program_;
  Wrapping wrapping_;
  Submission line_;
};

}  // namespace

int submit_command(const Arguments& arguments) {
  return Submitter(arguments).submit();
}

}  // namespace jobperf::cli
