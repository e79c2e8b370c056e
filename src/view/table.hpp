#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "view/style.hpp"

namespace jobperf::view {

// More rows than this are summarised.
inline constexpr size_t most_rows = 32;

enum class Align : std::uint8_t { left, right };

struct Column {
  std::string title;
  Align align = Align::right;
  std::string group;      // a title above, shared by neighbouring columns
  bool optional = false;  // left out if no row has a figure in it
};

inline Column optional_column(const char* title, const char* group = "") {
  return {.title = title, .group = group, .optional = true};
}

class Table {
 public:
  explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

  void add(std::vector<Cell> row);
  // Indented, with a header if any column has a title.
  std::string render(const Style& style) const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<Cell>> rows_;
};

// A quiet line below a table.
std::string hint(std::string_view text, const Style& style);

// A heading, then the body, then an empty line.
std::string section(const std::string& heading, const std::string& body, const Style& style);

}  // namespace jobperf::view
