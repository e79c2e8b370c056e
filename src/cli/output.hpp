#pragma once

#include <optional>
#include <string>

#include "analysis/report.hpp"
#include "cli/arguments.hpp"
#include "os/fd.hpp"
#include "view/style.hpp"

namespace jobperf::cli {

// Thrown when the reader has gone, as `head` does: no failure.
struct ReaderGone : std::exception {};

// Where reports go, in the form that the arguments ask for. A failed write throws.
class Output {
 public:
  // To the --output file if there is one, else to `default_fd`.
  Output(const Arguments& arguments, int default_fd);
  // The file is emptied here or at the first write, so a command that fails earlier leaves it as it was.
  void open();

  view::Style style() const;
  // 0 where no timeline is drawn.
  size_t overview_points() const;
  void write(const std::string& text);

  // One tick of a watch: redrawn in place on a terminal, and a line or two in a log.
  void show_progress(const Report& report);
  void show(const Report& report);
  void warn(const std::string& message);

 private:
  bool redraws() const;
  std::string erase_frame();

  const Arguments* arguments_;
  os::Fd file_;
  int fd_;
  size_t frame_lines_ = 0;
  std::optional<std::string> logged_state_;
};

// One line on stderr.
void complain(const std::string& message);

}  // namespace jobperf::cli
