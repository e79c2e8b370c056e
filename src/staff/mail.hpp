#pragma once

#include <string>

#include "config/config.hpp"

namespace jobperf::staff {

struct Mail {
  std::string to;
  std::string subject;
  std::string body;
};

// As sendmail takes it. Whatever the subject holds stays in its header. Throws Error for an address that
// could be taken for a file, a command or an option.
std::string mail_message(const Mail& mail, const std::string& from);

// Throws Error.
void send_mail(const Mail& mail, const config::Mail& settings);

}  // namespace jobperf::staff
