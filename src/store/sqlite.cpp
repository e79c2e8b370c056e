#include "store/sqlite.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include "os/fd.hpp"
#include "store/error.hpp"

namespace jobperf::store {
namespace {

Trouble trouble_of(int status) {
  if (status == SQLITE_IOERR_LOCK) return Trouble::busy;
  if (status == SQLITE_IOERR_READ || status == SQLITE_IOERR_FSTAT) return Trouble::unreadable;
  switch (status & 0xff) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
      return Trouble::busy;
    case SQLITE_FULL:
    case SQLITE_IOERR:
    case SQLITE_READONLY:
    case SQLITE_PERM:
    case SQLITE_CANTOPEN:
      return Trouble::unwritable;
    case SQLITE_NOMEM:
      return Trouble::unreadable;
    default:  // our statements are correct, so a missing table or column means damage too
      return Trouble::damaged;
  }
}

std::string uri_of(const std::string& path) {
  std::string uri = "file://";
  for (const char byte : path)
    uri += byte == '/' ? "/" : fmt::format("%{:02x}", static_cast<unsigned char>(byte));
  return uri;
}

}  // namespace

// Preparing a statement costs far more than running it, so the connection keeps each for its next use.
Statement::Statement(const Connection& connection, std::string_view sql) : connection_(&connection) {
  auto found = connection.prepared_.find(sql);
  if (found == connection.prepared_.end()) {
    connection.check(sqlite3_prepare_v2(connection.handle_.get(), sql.data(), static_cast<int>(sql.size()),
                                        &handle_, nullptr));
    found = connection.prepared_.emplace(sql, Handle(handle_, sqlite3_finalize)).first;
  }
  prepared_ = connection.prepared_.extract(found);
  handle_ = prepared_.mapped().get();
}

Statement::~Statement() {
  if (prepared_.empty()) return;
  sqlite3_reset(handle_);
  sqlite3_clear_bindings(handle_);
  connection_->prepared_.insert(std::move(prepared_));
}

bool Statement::step() {
  const int status = sqlite3_step(handle_);
  connection_->check(status);
  return status == SQLITE_ROW;
}

std::int64_t Statement::integer(int column) const {
  return sqlite3_column_int64(handle_, column);
}

std::optional<double> Statement::real(int column) const {
  if (sqlite3_column_type(handle_, column) == SQLITE_NULL) return std::nullopt;
  return sqlite3_column_double(handle_, column);
}

std::string_view Statement::bytes(int column) const {
  const auto* start = static_cast<const char*>(sqlite3_column_blob(handle_, column));
  return {start, static_cast<size_t>(sqlite3_column_bytes(handle_, column))};
}

void Statement::bind(int index, std::int64_t value) {
  connection_->check(sqlite3_bind_int64(handle_, index, value));
}

void Statement::bind(int index, double value) {
  connection_->check(sqlite3_bind_double(handle_, index, value));
}

void Statement::bind(int index, const std::string& value) {
  connection_->check(
      sqlite3_bind_text64(handle_, index, value.c_str(), value.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Statement::bind(int index, Blob value) {
  connection_->check(
      sqlite3_bind_blob64(handle_, index, value.bytes.data(), value.bytes.size(), SQLITE_TRANSIENT));
}

Connection::Connection(Place place)
    : Connection("A temporary database", place == Place::memory ? ":memory:" : "", SQLITE_OPEN_READWRITE,
                 nullptr) {}

Connection::Connection(const std::string& path, bool writable, const char* vfs_name)
    : Connection(path, path, writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY, vfs_name) {}

Connection Connection::without_locks(const std::string& path) {
  return {path, uri_of(path) + "?immutable=1", SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, nullptr};
}

Connection::Connection(std::string shown_path, const std::string& name, int flags, const char* vfs_name)
    : path_(std::move(shown_path)), handle_(nullptr, sqlite3_close_v2) {
  constexpr int other_programs_patience_milliseconds = 5000;
  sqlite3* handle = nullptr;
  const int status = sqlite3_open_v2(name.c_str(), &handle, flags, vfs_name);
  handle_.reset(handle);
  check(status);
  sqlite3_extended_result_codes(handle, 1);
  sqlite3_busy_timeout(handle, other_programs_patience_milliseconds);
  // The schema is not trusted, as the file may be anyone's. A commit must be durable before a journal goes.
  run_script("PRAGMA trusted_schema = OFF; PRAGMA foreign_keys = ON; PRAGMA synchronous = EXTRA");
}

void Connection::check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  const Trouble trouble = trouble_of(status);
  const int error = sqlite3_system_errno(handle_.get());
  std::string detail = sqlite3_errmsg(handle_.get());
  if (error != 0 && (status & 0xff) == SQLITE_IOERR) detail = os::error_text(error);
  if (status == SQLITE_IOERR_LOCK) detail = "this process was held up for so long that it lost its lock";
  throw StoreError(trouble, path_, detail);
}

void Connection::run_script(const std::string& sql) {
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Connection::roll_back() {
  sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

std::int64_t Connection::inserted_id() const {
  return sqlite3_last_insert_rowid(handle_.get());
}

bool Connection::has_table(const std::string& name) const {
  return integer("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?", name).has_value();
}

void Connection::copy_from(const Connection& source) {
  sqlite3_backup* backup = sqlite3_backup_init(handle_.get(), "main", source.handle_.get(), "main");
  if (backup == nullptr) check(sqlite3_extended_errcode(handle_.get()));
  const int status = sqlite3_backup_step(backup, -1);
  sqlite3_backup_finish(backup);
  check(status);
}

void Connection::insert_all(const std::string& table, Statement rows) {
  const int columns = sqlite3_column_count(rows.handle_);
  std::string sql = "INSERT OR IGNORE INTO " + table + " VALUES (?";
  for (int column = 1; column < columns; ++column) sql += ", ?";
  sql += ")";
  while (rows.step()) {
    Statement insert(*this, sql);
    for (int column = 0; column < columns; ++column)
      check(sqlite3_bind_value(insert.handle_, column + 1, sqlite3_column_value(rows.handle_, column)));
    insert.step();
  }
}

}  // namespace jobperf::store
