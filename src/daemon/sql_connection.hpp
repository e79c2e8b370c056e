#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "config/config.hpp"
#include "model/error.hpp"

namespace jobperf::daemon {

class SqlError : public Error {
 public:
  enum class Kind : std::uint8_t { other, no_table, denied, duplicate_row, duplicate_column };

  SqlError(const std::string& message, Kind its_kind) : Error(message), kind(its_kind) {}

  Kind kind;
};

// One row of an answer. It lasts until the next.
class SqlAnswerRow {
 public:
  SqlAnswerRow(char** values, const unsigned long* lengths) : values_(values), lengths_(lengths) {}

  // Empty for NULL.
  std::string_view text(size_t column) const;
  std::optional<double> number(size_t column) const;
  // Of a DATETIME, which is in UTC.
  double time(size_t column) const;

 private:
  char** values_;
  const unsigned long* lengths_;
};

// To MariaDB or MySQL. Every call throws SqlError.
class SqlConnection {
 public:
  SqlConnection(const config::Database& settings, unsigned answer_seconds);
  SqlConnection(const SqlConnection&) = delete;
  SqlConnection& operator=(const SqlConnection&) = delete;
  ~SqlConnection();

  // Returns how many rows it has changed.
  std::uint64_t run(const std::string& statement);
  // Visits the rows as they arrive, so `visit` must not use the connection.
  void query(const std::string& statement, const std::function<void(const SqlAnswerRow&)>& visit);
  // The first column of the last row.
  std::optional<double> number(const std::string& statement);
  // None if there is no such table.
  std::set<std::string> columns_of(const std::string& table);

  std::string quoted(std::string_view text) const;

 private:
  [[noreturn]] void fail() const;

  struct Handle;
  std::unique_ptr<Handle> handle_;
};

// As a literal for a DATETIME.
std::string sql_time(double time);

}  // namespace jobperf::daemon
