#include "daemon/sql_server.hpp"

#include <mysql.h>
#include <mysqld_error.h>
#include <unistd.h>

#include <cerrno>

#include "daemon/sql_tables.hpp"
#include "model/text.hpp"
#include "os/fd.hpp"

namespace jobperf::daemon {
namespace {

class SqlServer final : public Destination {
 public:
  explicit SqlServer(config::Database settings) : settings_(std::move(settings)) {}

  void open() override {
    connect();
    ensure_schema();
  }

  void close() override { connection_.reset(); }

  void deliver(const std::vector<DaemonReport>& item) override {
    const auto statements = insert_statements(item, [&](const std::string& text) { return quoted(text); });
    bool succeeds = run("START TRANSACTION");
    for (const auto& statement : statements) succeeds = succeeds && run(statement);
    if (succeeds && run("COMMIT")) return;

    const unsigned code = mysql_errno(connection_.get());
    const std::string message = last_error();
    if (!run("ROLLBACK") || code == ER_NO_SUCH_TABLE || code == ER_TABLEACCESS_DENIED_ERROR)
      throw Unreachable(message);
    if (code != ER_DUP_ENTRY) throw std::runtime_error(message);
  }

 private:
  void connect() {
    const unsigned connect_seconds = 10;
    const unsigned answer_seconds = 30;
    const unsigned no_local_files = 0;  // or the server could ask for any file that root can read
    const std::string& options_file = settings_.options_file;
    if (!options_file.empty() && access(options_file.c_str(), R_OK) != 0)
      throw Unreachable("cannot read " + options_file + ": " + os::error_text(errno));
    connection_.reset(mysql_init(nullptr));
    MYSQL* connection = connection_.get();
    if (connection == nullptr) throw Unreachable("the client library cannot start");
    mysql_options(connection, MYSQL_OPT_CONNECT_TIMEOUT, &connect_seconds);
    mysql_options(connection, MYSQL_OPT_READ_TIMEOUT, &answer_seconds);
    mysql_options(connection, MYSQL_OPT_WRITE_TIMEOUT, &answer_seconds);
    mysql_options(connection, MYSQL_OPT_LOCAL_INFILE, &no_local_files);
    mysql_options(connection, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    if (!options_file.empty()) mysql_options(connection, MYSQL_READ_DEFAULT_FILE, options_file.c_str());
    const auto or_null = [](const std::string& text) { return text.empty() ? nullptr : text.c_str(); };
    if (mysql_real_connect(connection, or_null(settings_.host), or_null(settings_.user), nullptr,
                           settings_.name.c_str(), static_cast<unsigned>(settings_.port), nullptr,
                           0) == nullptr)
      throw Unreachable(last_error());
  }

  // The version is read first, so that an account that may not create tables works too.
  void ensure_schema() {
    std::optional<std::int64_t> version;
    if (run("SELECT MAX(version) FROM jobperf_format")) {
      const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> result(mysql_store_result(connection_.get()),
                                                                    mysql_free_result);
      char** row = result ? mysql_fetch_row(result.get()) : nullptr;
      if (row != nullptr && *row != nullptr) version = parse_integer(*row);
    } else if (mysql_errno(connection_.get()) != ER_NO_SUCH_TABLE) {
      throw Unreachable(last_error());
    }
    if (version > database_format) throw Unreachable("its tables are of a later version of jobperfd");
    if (version) return;
    for (const auto& statement : schema_statements()) {
      if (!run(statement)) throw Unreachable(last_error() + "; 'jobperfd schema' prints the tables");
    }
  }

  bool run(const std::string& statement) {
    return mysql_real_query(connection_.get(), statement.data(), statement.size()) == 0;
  }
  std::string last_error() const { return mysql_error(connection_.get()); }

  std::string quoted(const std::string& text) const {
    std::string escaped((text.size() * 2) + 1, '\0');
    escaped.resize(mysql_real_escape_string(connection_.get(), escaped.data(), text.data(), text.size()));
    return "'" + escaped + "'";
  }

  config::Database settings_;
  std::unique_ptr<MYSQL, void (*)(MYSQL*)> connection_{nullptr, mysql_close};
};

}  // namespace

std::unique_ptr<Destination> sql_server(config::Database settings) {
  return std::make_unique<SqlServer>(std::move(settings));
}

}  // namespace jobperf::daemon
