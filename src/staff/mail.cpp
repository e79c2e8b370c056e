#include "staff/mail.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "model/error.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/process.hpp"
#include "os/system.hpp"
#include "view/printable.hpp"

namespace jobperf::staff {
namespace {

// Slurm lets a user name several, with commas between them.
void check_addresses(const std::string& list) {
  const auto is_plain = [](std::string_view address) {
    return address.front() != '-' && std::ranges::all_of(address, [](unsigned char letter) {
             return std::isalnum(letter) != 0 ||
                    std::string_view("._%+@='-").find(static_cast<char>(letter)) != std::string_view::npos;
           });
  };
  auto addresses = split(list, ',');
  for (auto& address : addresses) {
    address.remove_prefix(std::min(address.find_first_not_of(' '), address.size() - 1));
    address = address.substr(0, std::max<size_t>(address.find_last_not_of(' ') + 1, 1));
  }
  if (addresses.empty() || !std::ranges::all_of(addresses, is_plain))
    throw Error("'" + list + "' is no plain mail address, so nothing is sent to it.");
}

// RFC 2047: a header is ASCII, and other text goes into words of at most 75 characters.
std::string subject_header(const std::string& subject) {
  constexpr size_t longest_subject = 200;
  constexpr size_t longest_word = 45;
  std::string text = view::cut_to_width(view::printable(subject), longest_subject);
  const auto is_ascii = [](unsigned char letter) { return letter < 0x80; };
  if (std::ranges::all_of(text, is_ascii) && !contains(text, "=?")) return text;
  std::vector<std::string> words(1);
  for (const char letter : text) {
    if (words.back().size() >= longest_word && !view::continues_character(letter)) words.emplace_back();
    const auto byte = static_cast<unsigned char>(letter);
    words.back() +=
        is_ascii(byte) && std::isalnum(byte) != 0 ? std::string(1, letter) : fmt::format("={:02X}", byte);
  }
  return "=?utf-8?q?" + join(words, "?=\n =?utf-8?q?") + "?=";
}

}  // namespace

std::string mail_message(const Mail& mail, const std::string& from) {
  check_addresses(mail.to);
  return fmt::format(
      "{}To: {}\nSubject: {}\nAuto-Submitted: auto-generated\nMIME-Version: 1.0\n"
      "Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: 8bit\n\n{}",
      from.empty() ? "" : "From: " + from + "\n", mail.to, subject_header(mail.subject), mail.body);
}

std::string job_in_slurms_subject(std::string_view subject) {
  constexpr std::string_view mark = "Job_id=";
  const size_t at = subject.find(mark);
  if (at == std::string_view::npos) return "";
  subject.remove_prefix(at + mark.size());
  std::string_view id = take_until(subject, ' ');
  if (id.ends_with("_*")) id.remove_suffix(2);
  return std::string(id);
}

void send_mail(const Mail& mail, const config::Mail& settings) {
  constexpr double timeout_seconds = 30;
  const std::string message = mail_message(mail, settings.from);
  const double deadline = os::now() + timeout_seconds;
  os::Helper mailer({{"/bin/sh", "-c", settings.command}, os::environment()},
                    os::Helper::Lifetime::dies_with_parent);
  std::string said;
  std::string_view rest = message;
  // A mailer's child may keep the streams while it delivers, so it is the mailer's end that counts.
  while (os::now() < deadline && !mailer.wait(0)) {
    constexpr double pause_seconds = 0.02;
    if (const ssize_t count = write(mailer.input().get(), rest.data(), rest.size()); count > 0)
      rest.remove_prefix(static_cast<size_t>(count));
    if (rest.empty()) mailer.input().close();
    const auto ready = os::wait_readable({mailer.output().get(), mailer.errors().get()}, pause_seconds);
    if (ready[0] && !os::read_some(mailer.output().get(), said)) mailer.output().close();
    if (ready[1] && !os::read_some(mailer.errors().get(), said)) mailer.errors().close();
  }
  const auto status = mailer.wait(0);
  if (status == 0 && rest.empty()) return;
  if (os::wait_readable({mailer.errors().get()}, 0).front()) os::read_some(mailer.errors().get(), said);
  throw Error(fmt::format("The mail to {} was not sent: mail.command {}{}{}", mail.to,
                          status ? "failed" : "took more than 30 s", trim(said).empty() ? "." : ": ",
                          last_line(said)));
}

}  // namespace jobperf::staff
