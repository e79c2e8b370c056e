#pragma once

#include <string>
#include <string_view>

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

// "Slurm Job_id=5 Name=...", "Slurm Array Task Job_id=94_2 (95) ..." or "Slurm Array Summary Job_id=94_* (94)
// ...". Only the subject tells a mail about one task from one about its array. Empty if it names no job.
std::string job_in_slurms_subject(std::string_view subject);

// Throws Error.
void send_mail(const Mail& mail, const config::Mail& settings);

}  // namespace jobperf::staff
