#include "daemon/sql_connection.hpp"

#include <mysql.h>
#include <mysqld_error.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <span>

#include "model/text.hpp"
#include "model/units.hpp"
#include "os/fd.hpp"

namespace jobperf::daemon {
namespace {

using SqlResult = std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)>;

SqlError::Kind kind_of_error(unsigned code) {
  switch (code) {
    case ER_NO_SUCH_TABLE:
      return SqlError::Kind::no_table;
    case ER_TABLEACCESS_DENIED_ERROR:
    case ER_DBACCESS_DENIED_ERROR:
    case ER_ACCESS_DENIED_ERROR:
      return SqlError::Kind::denied;
    case ER_DUP_ENTRY:
      return SqlError::Kind::duplicate_row;
    case ER_DUP_FIELDNAME:
      return SqlError::Kind::duplicate_column;
    default:
      return SqlError::Kind::other;
  }
}

}  // namespace

std::string_view SqlAnswerRow::text(size_t column) const {
  return values_[column] == nullptr ? "" : std::string_view(values_[column], lengths_[column]);
}

std::optional<double> SqlAnswerRow::number(size_t column) const {
  return parse_number(text(column));
}

// "2026-03-01 08:15:30.250"
double SqlAnswerRow::time(size_t column) const {
  std::string_view rest = text(column);
  const auto next = [&](char separator) { return parse_integer(take_until(rest, separator)).value_or(0); };
  const std::chrono::year year(static_cast<int>(next('-')));
  const std::chrono::month month(static_cast<unsigned>(next('-')));
  const std::chrono::day day(static_cast<unsigned>(next(' ')));
  const std::chrono::hours hours(next(':'));
  const std::chrono::minutes minutes(next(':'));
  const std::chrono::seconds whole =
      std::chrono::sys_days(year / month / day).time_since_epoch() + hours + minutes;
  return static_cast<double>(whole.count()) + parse_number(rest).value_or(0);
}

struct SqlConnection::Handle {
  std::unique_ptr<MYSQL, void (*)(MYSQL*)> owner{mysql_init(nullptr), mysql_close};
  MYSQL* mysql = owner.get();
};

SqlConnection::SqlConnection(const config::Database& settings, unsigned answer_seconds)
    : handle_(std::make_unique<Handle>()) {
  const unsigned connect_seconds = 10;
  const unsigned no_local_files = 0;  // or the server could ask for any file that root can read
  const std::string& options_file = settings.options_file;
  if (!options_file.empty() && access(options_file.c_str(), R_OK) != 0)
    throw SqlError("cannot read " + options_file + ": " + os::error_text(errno), SqlError::Kind::denied);
  MYSQL* mysql = handle_->mysql;
  if (mysql == nullptr) throw SqlError("the client library cannot start", SqlError::Kind::other);
  mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &connect_seconds);
  mysql_options(mysql, MYSQL_OPT_READ_TIMEOUT, &answer_seconds);
  mysql_options(mysql, MYSQL_OPT_WRITE_TIMEOUT, &answer_seconds);
  mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &no_local_files);
  mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  if (!options_file.empty()) mysql_options(mysql, MYSQL_READ_DEFAULT_FILE, options_file.c_str());
  const auto or_null = [](const std::string& text) { return text.empty() ? nullptr : text.c_str(); };
  if (mysql_real_connect(mysql, or_null(settings.host), or_null(settings.user), nullptr,
                         settings.name.c_str(), static_cast<unsigned>(settings.port), nullptr, 0) == nullptr)
    fail();
}

SqlConnection::~SqlConnection() = default;

void SqlConnection::fail() const {
  throw SqlError(mysql_error(handle_->mysql), kind_of_error(mysql_errno(handle_->mysql)));
}

std::uint64_t SqlConnection::run(const std::string& statement) {
  if (mysql_real_query(handle_->mysql, statement.data(), statement.size()) != 0) fail();
  return mysql_affected_rows(handle_->mysql);
}

void SqlConnection::query(const std::string& statement,
                          const std::function<void(const SqlAnswerRow&)>& visit) {
  run(statement);
  const SqlResult result(mysql_use_result(handle_->mysql), mysql_free_result);
  if (!result) fail();
  while (char** values = mysql_fetch_row(result.get())) visit({values, mysql_fetch_lengths(result.get())});
  if (mysql_errno(handle_->mysql) != 0) fail();  // a part of the rows must not pass for all
}

std::optional<double> SqlConnection::number(const std::string& statement) {
  std::optional<double> value;
  query(statement, [&](const SqlAnswerRow& row) { value = row.number(0); });
  return value;
}

std::set<std::string> SqlConnection::columns_of(const std::string& table) {
  try {
    run("SELECT * FROM " + table + " LIMIT 0");
  } catch (const SqlError& error) {
    if (error.kind == SqlError::Kind::no_table) return {};
    throw;
  }
  const SqlResult result(mysql_store_result(handle_->mysql), mysql_free_result);
  if (!result) fail();
  std::set<std::string> names;
  for (const auto& field : std::span(mysql_fetch_fields(result.get()), mysql_num_fields(result.get())))
    names.emplace(field.name);
  return names;
}

std::string SqlConnection::quoted(std::string_view text) const {
  std::string escaped((text.size() * 2) + 1, '\0');
  escaped.resize(mysql_real_escape_string(handle_->mysql, escaped.data(), text.data(), text.size()));
  return "'" + escaped + "'";
}

std::string sql_time(double time) {
  std::string text = format_rfc3339(time);
  text.back() = '\'';
  return "'" + text;
}

}  // namespace jobperf::daemon
