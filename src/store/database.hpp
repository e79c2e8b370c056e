#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "store/sqlite.hpp"

namespace jobperf::store {

// The way to a database: it is locked, opened, checked and migrated for each use, and never held between two.
// Failures throw StoreError. A use may contain others.
class Database {
 public:
  using Use = std::function<void(Connection&)>;

  // A temporary one, empty but for our tables.
  Database();
  Database(std::string path, double patience_seconds)
      : path_(std::move(path)), patience_seconds_(patience_seconds) {}

  // It makes and changes nothing, but for migrating an older format. Our tables may be missing.
  void read(const Use& use);
  void write(const Use& use);
  // From here on all uses go to a temporary copy, for where the file cannot be written.
  void go_on_in_a_copy();
  bool is_temporary() const { return temporary_ != nullptr; }

 private:
  void open_and_use(bool writes, const Use& use);
  void use_open(Connection& connection, const Use& use);
  void copy(const Connection& connection);

  std::string path_;
  double patience_seconds_ = 0;
  std::recursive_mutex mutex_;
  std::unique_ptr<Connection> temporary_;
  Connection* open_ = nullptr;
};

// Throws StoreError. It reads the whole file, so it passes over a large one.
void check_for_damage(const Connection& connection);

}  // namespace jobperf::store
