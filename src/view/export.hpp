#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/report.hpp"
#include "model/recording.hpp"

// Every sample of some recordings, in pieces as they are read. docs/recording.md describes the columns.
namespace jobperf::view {

using Write = std::function<void(const std::string&)>;

void export_csv(const std::vector<const Recording*>& recordings, const Write& write);
void export_json(const Report& report, const std::vector<const Recording*>& recordings, const Write& write);

// It stays text in a spreadsheet, and cannot act on a terminal.
std::string csv_text(std::string_view text);

}  // namespace jobperf::view
