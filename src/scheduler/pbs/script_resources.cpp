#include "scheduler/pbs/script_resources.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace jobperf::pbs {
namespace {

// Just after -l, which may follow letters that take no value; 0 in any other word.
size_t list_start(std::string_view word) {
  const size_t letter = word.find_first_not_of("VhzIX", 1);
  return word.starts_with('-') && letter != std::string_view::npos && word[letter] == 'l' ? letter + 1 : 0;
}

}  // namespace

ScriptResources::ScriptResources(BatchScript& script) : script_(&script) {
  for (auto* line : script.directives()) {
    bool list_follows = false;
    for (auto& word : *line) {
      if (list_follows || list_start(word.text) > 0) lists_.push_back(&word);
      list_follows = list_start(word.text) == word.text.size();
    }
  }
}

std::optional<ScriptResources::Place> ScriptResources::find(std::string_view name) const {
  std::optional<Place> last;
  for (auto* word : lists_) {
    const std::string_view text = word->text;
    for (size_t start = list_start(text); start < text.size();) {
      const size_t end = std::min(text.find(',', start), text.size());
      const size_t equals = text.substr(0, end).find('=', start);
      if (equals < end && lower_case(trim(unquoted(text.substr(start, equals - start)))) == name) {
        const size_t first = std::min(text.find_first_not_of("\"'", equals + 1), end);
        // A quote at its end belongs to the value only if the value has another.
        const auto inner_quotes =
            static_cast<size_t>(std::count(&text[first - 1] + 1, text.data() + end, text[end - 1]));
        const bool is_closed = (text[end - 1] == '"' || text[end - 1] == '\'') && inner_quotes % 2 == 1;
        last = Place{word, first, end - first - (is_closed ? 1 : 0)};
      }
      start = end + 1;
    }
  }
  return last;
}

std::optional<std::string> ScriptResources::value(std::string_view name) const {
  const auto place = find(name);
  return place ? std::optional(place->word->text.substr(place->start, place->length)) : std::nullopt;
}

void ScriptResources::set(std::string_view name, const std::string& value) {
  if (const auto place = find(name)) {
    place->word->text.replace(place->start, place->length, value);
  } else {
    script_->add("-l " + std::string(name) + "=" + value);
  }
}

}  // namespace jobperf::pbs
