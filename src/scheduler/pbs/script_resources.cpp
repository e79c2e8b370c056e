#include "scheduler/pbs/script_resources.hpp"

#include <algorithm>

namespace jobperf::pbs {

ScriptResources::ScriptResources(BatchScript& script) : script_(&script) {
  for (auto* line : script.directives()) {
    bool list_follows = false;
    for (auto& word : *line) {
      if (list_follows || word.text.starts_with("-l")) lists_.push_back(&word);
      list_follows = word.text == "-l";
    }
  }
}

std::optional<ScriptResources::Place> ScriptResources::find(std::string_view name) const {
  std::optional<Place> last;
  for (auto* word : lists_) {
    const std::string_view text = word->text;
    for (size_t start = text.starts_with("-l") ? 2 : 0; start < text.size();) {
      const size_t end = std::min(text.find(',', start), text.size());
      const size_t equals = text.find('=', start);
      if (equals < end && unquoted(text.substr(start, equals - start)) == name) {
        const size_t first = std::min(text.find_first_not_of("\"'", equals + 1), end);
        // A quote at its end belongs to the value only if the value has another.
        const size_t inner_quotes =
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
