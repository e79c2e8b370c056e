#include "model/job_id.hpp"

#include "model/text.hpp"

namespace jobperf {

std::string parent_id(std::string_view id) {
  return std::string(id.substr(0, id.find_first_not_of("0123456789")));
}

std::string short_id(std::string_view id) {
  id = id.substr(0, id.find_first_of(".@"));
  if (id.ends_with("[]")) id.remove_suffix(2);
  return std::string(id);
}

std::string server_of(std::string_view id) {
  id = id.substr(0, id.find('@'));
  take_until(id, '.');
  return std::string(id);
}

std::string whole_id(std::string_view id) {
  std::string number = parent_id(id);
  std::string_view rest = id.substr(number.size());
  if (rest.starts_with('.')) return std::string(id);
  if (!rest.starts_with('[')) return number;
  take_until(rest, ']');
  return number + "[]" + std::string(rest);
}

bool may_share_server(std::string_view id, std::string_view other) {
  const auto server = [](std::string_view text) {
    take_until(text, '.');
    return text.substr(0, text.find_first_of(".@*"));
  };
  // qstat's columns cut a server's name short.
  return server(id).starts_with(server(other)) || server(other).starts_with(server(id));
}

bool names_job(std::string_view typed, std::string_view id) {
  const std::string wanted = short_id(typed);
  return (wanted == short_id(id) || wanted == parent_id(id)) && may_share_server(typed, id);
}

}  // namespace jobperf
