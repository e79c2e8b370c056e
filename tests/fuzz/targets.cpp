#include "fuzz/targets.hpp"

#include <stdexcept>

namespace jobperf::fuzz {

Targets all_targets() {
  Targets all;
  for (const auto more : {model_targets, node_targets, process_targets, scheduler_targets, script_targets,
                          site_targets, stack_targets, staff_targets, store_targets, user_targets})
    all.merge(more());
  return all;
}

void require(bool holds, std::source_location where) {
  if (!holds) throw std::logic_error(std::string(where.file_name()) + ":" + std::to_string(where.line()));
}

std::vector<std::string_view> sections(std::string_view input, std::string_view separator, size_t least) {
  std::vector<std::string_view> pieces;
  for (size_t end = 0; (end = input.find(separator)) != std::string_view::npos;) {
    pieces.push_back(input.substr(0, end));
    input.remove_prefix(end + separator.size());
  }
  pieces.push_back(input);
  pieces.resize(std::max(least, pieces.size()));
  return pieces;
}

std::string put_file(const FakeRoot& root, const std::string& name, std::string_view text) {
  std::filesystem::remove(root.path() + name);  // ext4 syncs a file that is emptied
  root.write({{name, std::string(text)}});
  return root.path() + name;
}

bool has_long_range(std::string_view input) {
  for (size_t dash = input.find('-'); dash != std::string_view::npos; dash = input.find('-', dash + 1)) {
    const auto rest = input.substr(dash + 1);
    const auto digits = rest.substr(0, rest.find_first_not_of("0123456789"));
    const size_t length = digits.size() - std::min(digits.find_first_not_of('0'), digits.size());
    if (length >= 4 && length <= 7) return true;  // longer ones are refused at once
  }
  return false;
}

}  // namespace jobperf::fuzz
