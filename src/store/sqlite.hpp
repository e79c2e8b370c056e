#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "model/figure.hpp"

struct sqlite3;
struct sqlite3_stmt;

// A thin layer over SQLite. Failures throw StoreError.
namespace jobperf::store {

struct Blob {
  std::string_view bytes;
};

class Connection;

class Statement {
 public:
  Statement(const Connection& connection, std::string_view sql);
  Statement(Statement&& other) noexcept = default;
  Statement& operator=(Statement&& other) = delete;
  ~Statement();

  template <class... Values>
  void bind_all(const Values&... values) {
    [[maybe_unused]] int index = 0;
    (bind(++index, values), ...);
  }

  // Whether there is another row.
  bool step();
  std::int64_t integer(int column) const;
  std::optional<double> real(int column) const;
  // Text or a blob, valid until the next step.
  std::string_view bytes(int column) const;
  std::string text(int column) const { return std::string(bytes(column)); }

 private:
  friend class Connection;
  using Handle = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;
  // By their text. One that is in use is taken out.
  using Prepared = std::map<std::string, Handle, std::less<>>;

  void bind(int index, std::int64_t value);
  void bind(int index, int value) { bind(index, std::int64_t{value}); }
  void bind(int index, double value);
  void bind(int index, const std::string& value);
  void bind(int index, Blob value);
  void bind(int index, const Figure& value) {
    if (value) bind(index, *value);
  }
  template <class Value>
  void bind(int index, const std::optional<Value>& value) {
    if (value) bind(index, *value);
  }

  const Connection* connection_;
  Prepared::node_type prepared_;
  sqlite3_stmt* handle_ = nullptr;
};

class Connection {
 public:
  // A temporary file is made only once the database has outgrown SQLite's cache.
  enum class Place : bool { temporary_file, memory };

  // A private database that ends with the connection.
  explicit Connection(Place place = Place::temporary_file);
  Connection(const std::string& path, bool writable, const char* vfs_name);
  // Only to read. It takes no lock and undoes no transaction, so the caller must see that nobody writes.
  static Connection without_locks(const std::string& path);

  template <class... Values>
  Statement query(std::string_view sql, const Values&... values) const {
    Statement statement(*this, sql);
    statement.bind_all(values...);
    return statement;
  }
  template <class... Values>
  void run(std::string_view sql, const Values&... values) {
    query(sql, values...).step();
  }
  // The first value of the first row. Empty if there is no row, or the value is NULL.
  template <class... Values>
  std::optional<std::int64_t> integer(std::string_view sql, const Values&... values) const {
    Statement statement = query(sql, values...);
    return statement.step() && statement.real(0) ? std::optional(statement.integer(0)) : std::nullopt;
  }

  void run_script(const std::string& sql);
  std::int64_t inserted_id() const;
  bool has_table(const std::string& name) const;
  void copy_from(const Connection& source);
  // The rows have all the table's columns. Those that are in it already are passed over.
  void insert_all(const std::string& table, Statement rows);

  // Commits when `work` returns, and rolls back if it throws.
  template <class Work>
  void transaction(const Work& work) {
    run_script("BEGIN IMMEDIATE");
    try {
      work();
      run_script("COMMIT");
    } catch (...) {
      roll_back();
      throw;
    }
  }

  const std::string& path() const { return path_; }

 private:
  friend class Statement;
  Connection(std::string shown_path, const std::string& name, int flags, const char* vfs_name);
  void check(int status) const;
  void roll_back();

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  mutable Statement::Prepared prepared_;
};

}  // namespace jobperf::store
