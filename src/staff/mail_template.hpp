#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "staff/mail.hpp"

namespace jobperf::staff {

// A line "Subject: ...", and then the body. Both may have placeholders such as {{user}}.
class MailTemplate {
 public:
  using Values = std::map<std::string, std::string, std::less<>>;

  // Throws Error, which names `origin` and the line, for a placeholder that is not among `known`.
  MailTemplate(std::string_view text, const std::string& origin, const std::vector<std::string>& known);

  bool has_placeholder(std::string_view name) const;
  // A value is never searched for placeholders itself.
  Mail fill(const std::string& to, const Values& values) const;

 private:
  // Text, and then a placeholder's name if one follows.
  using Pieces = std::vector<std::pair<std::string, std::string>>;

  Pieces subject_;
  Pieces body_;
};

// Each is the site's own where it has named a file. They throw std::runtime_error.
MailTemplate waste_template(const config::Notify& settings);
MailTemplate idle_warning_template(const config::IdleGpu& policy);
MailTemplate idle_cancel_template(const config::IdleGpu& policy);

}  // namespace jobperf::staff
