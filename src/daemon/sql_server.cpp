#include "daemon/sql_server.hpp"

#include "daemon/sql_connection.hpp"
#include "daemon/sql_tables.hpp"

namespace jobperf::daemon {
namespace {

class SqlServer final : public Destination {
 public:
  explicit SqlServer(config::Database settings) : settings_(std::move(settings)) {}

  void open() override {
    constexpr unsigned answer_seconds = 30;
    connection_.emplace(settings_, answer_seconds);
    ensure_schema();
    for (const char* table : {"jobperf_nodes", "jobperf_gpus", "jobperf_gpu_snapshots"})
      columns_[table] = connection_->columns_of(table);
  }

  void close() override { connection_.reset(); }

  void deliver(const std::vector<DaemonReport>& item) override {
    const auto quote = [&](const std::string& text) { return connection_->quoted(text); };
    try {
      connection_->run("START TRANSACTION");
      for (const auto& statement : insert_statements(item, quote, columns_)) connection_->run(statement);
      connection_->run("COMMIT");
    } catch (const SqlError& error) {
      if (!roll_back() || error.kind == SqlError::Kind::no_table || error.kind == SqlError::Kind::denied)
        throw Unreachable(error.what());
      if (error.kind != SqlError::Kind::duplicate_row) throw;
    }
  }

 private:
  bool roll_back() {
    try {
      connection_->run("ROLLBACK");
      return true;
    } catch (const SqlError&) {
      return false;
    }
  }

  // The version is read first, so that an account that may not create tables works too.
  void ensure_schema() {
    if (has_tables(*connection_)) return;
    try {
      for (const auto& statement : schema_statements()) connection_->run(statement);
    } catch (const SqlError& error) {
      throw Unreachable(std::string(error.what()) + "; 'jobperfd migrate' makes the tables");
    }
  }

  config::Database settings_;
  std::optional<SqlConnection> connection_;
  TableColumns columns_;
};

}  // namespace

bool has_tables(SqlConnection& connection) {
  std::optional<double> version;
  try {
    version = connection.number("SELECT MAX(version) FROM jobperf_format");
  } catch (const SqlError& error) {
    if (error.kind != SqlError::Kind::no_table) throw;
  }
  if (version > database_format) throw Error("its tables are of a later version of jobperfd");
  return version.has_value();
}

std::unique_ptr<Destination> sql_server(config::Database settings) {
  return std::make_unique<SqlServer>(std::move(settings));
}

}  // namespace jobperf::daemon
