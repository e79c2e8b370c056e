#include "cli/batch_recorder.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "cli/batch_watch.hpp"
#include "model/text.hpp"
#include "os/signals.hpp"

namespace jobperf::cli {

BatchRecorder::BatchRecorder(const Task& task) : page_(task.page) {
  os::SocketPair sockets = os::make_socket_pair();
  os::Pipe patience = os::make_pipe();
  pid_ = fork();
  if (pid_ < 0) os::throw_errno("cannot start the recorder");
  if (pid_ == 0) {
    give_way_to_the_job();
    prctl(PR_SET_NAME, "jobperf");  // by this name, samplers leave it out of the job's figures
    setpgid(0, 0);                  // signals for the script's group are not for it
    os::block_signals({SIGTTOU});
    os::discard_stream(STDIN_FILENO);
    sockets.first.close();
    patience.writer.close();
    watch_batch(task, sockets.second.get(), patience.reader.get());
    std::_Exit(0);
  }
  socket_ = std::move(sockets.first);
  patience_ = std::move(patience.writer);
}

BatchRecorder::~BatchRecorder() {
  // Once its socket has closed it is about to exit, and until it is reaped, its pid is still its own.
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, is_alive() ? WNOHANG : 0);
}

void BatchRecorder::hear() {
  std::string word;
  if (!os::read_some(fd(), word)) socket_.close();
  has_reported_ = has_reported_ || word == batch_has_reported;
  std::string_view rest = word;
  if (take_until(rest, ' ') != batch_is_ready || rest.empty()) return;
  knows_the_job_ = true;
  page_.port = static_cast<int>(parse_integer(take_until(rest, ' ')).value_or(0));
  page_.secret = rest;
}

void BatchRecorder::tell(const ScriptEnding& ending) const {
  send(fd(), &ending, sizeof ending, MSG_DONTWAIT | MSG_NOSIGNAL);
}

}  // namespace jobperf::cli
