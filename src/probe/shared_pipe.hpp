#pragma once

#include <optional>
#include <string>

#include "probe/procfs.hpp"

namespace jobperf::probe {

// One of this process's output streams that is a pipe. Its reader waits until every writer has closed it, so
// a monitor that inherited it must not be the last.
class SharedPipe {
 public:
  // Empty for a file or a terminal.
  static std::optional<SharedPipe> of(int stream);

  int stream() const { return stream_; }
  // Whether only monitors still write to it, and someone waits for its end. A pipe that was made for us, as
  // in `jobperf -w | tee log &`, counts only once the shell that made it has gone.
  bool is_held_up(bool launcher_has_gone, int script_pid);

 private:
  SharedPipe(int stream, std::string name);
  // The path of a descriptor by which that process holds that end, if it does and is no monitor.
  std::string descriptor_of(int pid, bool writes) const;
  bool has_lasting_writer() const;
  // Of our own user's processes but monitors, one that holds that end; and the path of its descriptor.
  std::pair<int, std::string> find_holder(bool writes) const;

  Procfs procfs_;
  int stream_;
  std::string name_;    // as /proc has it: "pipe:[4711]", or the path of a named one
  std::string writer_;  // the descriptor of the other writer that was last found
  bool was_shared_;
  bool has_orphaned_reader_ = false;
};

}  // namespace jobperf::probe
