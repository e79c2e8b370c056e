#include "staff/mail_template.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/error.hpp"
#include "model/text.hpp"
#include "os/file.hpp"

namespace jobperf::staff {
namespace {

constexpr std::string_view usual_waste_text = R"(Subject: Your jobs on {{cluster}} ask for more than they use

Hello {{user}},

{{summary}}

{{jobs}}
{{advice}}
A job that asks for less starts sooner, and leaves room for others.
'jobperf JOB' shows what one job used, and 'jobperf advise --since 7d' what
each kind of your jobs should ask for.
)";

constexpr std::string_view usual_warning_text = R"(Subject: Job {{job}} on {{cluster}} is not using its GPUs

Hello {{user}},

Your job {{job}} ({{name}}) holds {{gpus}}, and has not used any for {{idle}}.
Others are waiting for them. {{consequence}}

If it no longer needs them, end it with: {{cancel_command}}
'jobperf why {{job}}' shows what it is doing.
)";

constexpr std::string_view usual_cancel_text =
    R"(Subject: Job {{job}} on {{cluster}} was cancelled for idle GPUs

Hello {{user}},

Your job {{job}} ({{name}}) held {{gpus}}, and had not used any for {{idle}}.
You were warned, and it has now been cancelled.

'jobperf {{job}}' shows what it used. Run work that needs no GPU in a job
without one.
)";

MailTemplate template_in(const std::string& path, std::string_view usual,
                         const std::vector<std::string>& known) {
  constexpr size_t largest_bytes = size_t{1} << 20U;
  if (path.empty()) return {usual, "The usual template", known};
  return {os::read_ordinary_file(path, largest_bytes), path, known};
}

}  // namespace

MailTemplate::MailTemplate(std::string_view text, const std::string& origin,
                           const std::vector<std::string>& known) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  constexpr std::string_view subject_mark = "subject:";
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw Error(origin + " is UTF-16; save it as UTF-8.");
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  size_t number = 0;
  const auto refuse = [&](const std::string& cause) {
    throw Error(fmt::format("{}, line {}: {}.", origin, number, cause));
  };
  const auto add = [&](std::string_view line, const char* ending, Pieces& pieces) {
    for (size_t start = 0; (start = line.find("{{")) != std::string_view::npos;) {
      const size_t end = line.find("}}", start);
      if (end == std::string_view::npos) refuse("'{{' is not closed");
      const std::string name(trim(line.substr(start + 2, end - start - 2)));
      if (std::ranges::count(known, name) == 0)
        refuse("there is no placeholder '" + name + "', only " + join(known, ", "));
      pieces.emplace_back(line.substr(0, start), name);
      line.remove_prefix(end + 2);
    }
    pieces.emplace_back(std::string(line) + ending, "");
  };
  for (text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1); !text.empty();) {
    ++number;
    auto line = take_until(text, '\n');
    line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
    if (line.empty() && body_.empty()) continue;
    if (!subject_.empty()) {
      add(line, "\n", body_);
    } else if (lower_case(trim(line)).starts_with(subject_mark)) {
      add(trim(trim(line).substr(subject_mark.size())), "", subject_);
    } else {
      refuse("the first line must be 'Subject: ' and the subject");
    }
  }
  if (body_.empty()) throw Error(origin + " must have a line 'Subject: ...', and then the mail's text.");
}

bool MailTemplate::has_placeholder(std::string_view name) const {
  const auto is_it = [&](const auto& piece) { return piece.second == name; };
  return std::ranges::any_of(subject_, is_it) || std::ranges::any_of(body_, is_it);
}

Mail MailTemplate::fill(const std::string& to, const Values& values) const {
  const auto filled = [&](const Pieces& pieces) {
    std::string text;
    for (const auto& [before, name] : pieces) text.append(before).append(name.empty() ? "" : values.at(name));
    return text;
  };
  return {to, filled(subject_), filled(body_)};
}

MailTemplate waste_template(const config::Notify& settings) {
  return template_in(settings.template_file, usual_waste_text,
                     {"user", "cluster", "since", "summary", "jobs", "advice"});
}

MailTemplate idle_warning_template(const config::IdleGpu& policy) {
  MailTemplate warning =
      template_in(policy.warning_template_file, usual_warning_text,
                  {"user", "cluster", "job", "name", "gpus", "idle", "consequence", "cancel_command"});
  if (policy.action == config::IdleGpu::Action::cancel && !warning.has_placeholder("consequence"))
    throw Error(policy.warning_template_file +
                " must have {{consequence}}, which tells that the job will be cancelled.");
  return warning;
}

MailTemplate idle_cancel_template(const config::IdleGpu& policy) {
  return template_in(policy.cancel_template_file, usual_cancel_text,
                     {"user", "cluster", "job", "name", "gpus", "idle"});
}

}  // namespace jobperf::staff
