#include "os/signals.hpp"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "os/exit_status.hpp"

namespace jobperf::os {
namespace {

sigset_t signal_set(const std::vector<int>& signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

std::optional<sigset_t>& inherited_mask() {
  static std::optional<sigset_t> mask;
  return mask;
}

}  // namespace

void block_signals(const std::vector<int>& signals) {
  const sigset_t set = signal_set(signals);
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &set, &before);
  if (!inherited_mask()) inherited_mask() = before;
}

void restore_signal_mask() {
  if (const auto& mask = inherited_mask()) pthread_sigmask(SIG_SETMASK, &*mask, nullptr);
}

bool is_ignored(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

std::vector<int> outside_signals() {
  std::vector<int> signals{SIGHUP,    SIGINT, SIGQUIT, SIGABRT, SIGUSR1,   SIGUSR2, SIGALRM,  SIGTERM,
                           SIGSTKFLT, SIGURG, SIGXCPU, SIGIO,   SIGVTALRM, SIGPROF, SIGWINCH, SIGPWR};
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) signals.push_back(signal);
  return signals;
}

void die_of(int signal) {
  prctl(PR_SET_DUMPABLE, 0);
  (void)std::signal(signal, SIG_DFL);
  const sigset_t set = signal_set({signal});
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  (void)raise(signal);
  _exit(signal_status_base + signal);
}

void die_within(unsigned seconds) {
  (void)std::signal(SIGALRM, SIG_IGN);  // this drops one that is pending
  (void)std::signal(SIGALRM, SIG_DFL);
  sigset_t alarm_only;
  sigemptyset(&alarm_only);
  sigaddset(&alarm_only, SIGALRM);
  pthread_sigmask(SIG_UNBLOCK, &alarm_only, nullptr);
  alarm(seconds);
}

Fd exit_notice(int pid) {
  constexpr long pidfd_open_call = 434;  // old headers lack it; it is the same on all common architectures
  return Fd(static_cast<int>(syscall(pidfd_open_call, pid, 0)));
}

void suspend() {
  const sigset_t set = signal_set({SIGTSTP});
  (void)std::signal(SIGTSTP, SIG_DFL);
  (void)raise(SIGTSTP);
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

SignalReader::SignalReader(const std::vector<int>& signals) {
  block_signals(signals);
  const sigset_t set = signal_set(signals);
  fd_ = Fd(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!fd_) throw_errno("cannot listen for signals");
}

std::optional<Signal> SignalReader::take() const {
  signalfd_siginfo info{};
  if (read(fd_.get(), &info, sizeof info) != sizeof info) return std::nullopt;
  return Signal{static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL, static_cast<int>(info.ssi_pid),
                info.ssi_uid != getuid()};
}

}  // namespace jobperf::os
