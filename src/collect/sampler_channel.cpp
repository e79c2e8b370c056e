#include "collect/sampler_channel.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <csignal>

#include "model/text.hpp"
#include "os/exit_status.hpp"
#include "os/log.hpp"
#include "os/system.hpp"

namespace jobperf {
namespace {

// A launcher's first error is the cause, and the later ones its consequences.
std::string first_complaint(std::string_view errors) {
  constexpr std::string_view label = "error: ";
  for (const auto line : split(errors, '\n')) {
    if (const size_t at = line.find(label); at != std::string_view::npos)
      return std::string(line.substr(at + label.size()));
  }
  std::string_view line = trim(last_line(errors));
  if (line.ends_with('.')) line.remove_suffix(1);
  return std::string(line);
}

}  // namespace

SamplerChannel::SamplerChannel(const SamplerLaunch& launch) : calls_back_(launch.call_back.has_value()) {
  os::Command command = launch.command;
  if (launch.call_back) {
    for (auto& argument : listener_.emplace(*launch.call_back).arguments())
      command.arguments.push_back(std::move(argument));
  }
  launcher_.emplace(command, os::Helper::Lifetime::ends_with_input);
  // A usual pipe holds 20 ms of the samples of a thousand nodes with GPUs, and a busy host lets us wait
  // longer.
  constexpr size_t most_nodes_on_a_usual_pipe = 128;
  constexpr int wide_pipe_bytes = 1 << 20;  // the most that Linux allows a user by default
  if (launch.nodes.size() > most_nodes_on_a_usual_pipe)
    fcntl(launcher_->output().get(), F_SETPIPE_SZ, wide_pipe_bytes);
}

int SamplerChannel::output_fd() {
  if (!calls_back_) return launcher_->output().get();
  return listener_ ? listener_->fd() : connection_.get();
}

void SamplerChannel::read_output(std::string& text) {
  if (!listener_) {
    os::Fd& output = calls_back_ ? connection_ : launcher_->output();
    if (!os::read_some(output.get(), text)) output.close();
    return;
  }
  connection_ = listener_->answer();
  if (!connection_) return;
  listener_.reset();
  launcher_.reset();  // its work is done, and it would use the job's memory
}

void SamplerChannel::read_errors() {
  constexpr size_t kept_bytes = 4096;
  if (!launcher_) return;
  std::string text;
  if (!os::read_some(errors_fd(), text)) {
    launcher_->errors().close();
    listener_.reset();
  }
  if (!text.empty()) os::debug("samplers: " + std::string(trim(text)));
  if (errors_.size() < kept_bytes) errors_ += text;
}

void SamplerChannel::send(std::string_view text) {
  const os::Fd& input = calls_back_ ? connection_ : launcher_->input();
  if (input) os::write_if_room(input.get(), text);
}

void SamplerChannel::close_input() {
  if (!calls_back_) return launcher_->input().close();
  if (connection_) shutdown(connection_.get(), SHUT_WR);
  if (!listener_) return;
  listener_.reset();
  launcher_.reset();
}

void SamplerChannel::terminate() {
  if (launcher_) launcher_->signal(SIGTERM);
}

std::string SamplerChannel::complaint() {
  constexpr double exit_seconds = 0.1;
  if (!calls_back_ || !launcher_ || !trim(errors_).empty()) return first_complaint(errors_);
  const int status = launcher_->wait(exit_seconds).value_or(0);
  if (status == cannot_call_back_status) return "it cannot connect to " + os::host_name();
  return status == os::not_runnable_status || status == os::not_found_status
             ? "the node cannot run " + os::own_executable()
             : "";
}

}  // namespace jobperf
