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
  Database() : Database("", std::make_unique<Connection>()) {}
  // A temporary copy of that file.
  Database(std::string path, std::unique_ptr<Connection> copy);
  Database(std::string path, double patience_seconds)
      : path_(std::move(path)), patience_seconds_(patience_seconds) {}

  const std::string& path() const { return path_; }
  bool is_temporary() const { return temporary_ != nullptr; }
  // Another user's is never locked or written.
  bool is_ours() const;
  // For a file system that shows our files as another user's.
  void count_as_ours() { counts_as_ours_ = true; }

  // It makes and changes nothing, but for migrating an older format. Our tables may be missing.
  void read(const Use& use);
  void write(const Use& use);
  // For one transaction that does not grow the file, on a disk that may be full. It may be tried again.
  void write_without_room(const Use& use);
  // Between two uses: pauses for as long as it takes those who waited for the last one to get their turn.
  void let_others_in() const;

 private:
  void open_and_use(bool writes, const Use& use, const std::string& spare_folder = "");
  void use_open(Connection& connection, const Use& use);

  std::string path_;
  double patience_seconds_ = 0;
  bool counts_as_ours_ = false;
  bool was_waited_for_ = false;
  std::recursive_mutex mutex_;
  std::unique_ptr<Connection> temporary_;
  Connection* open_ = nullptr;
};

// Returns whether the file exists. Throws StoreError if it is none for SQLite to open.
bool inspect_database(const std::string& path);

// Throws StoreError. It reads the whole file, so it passes over a large one.
void check_for_damage(const Connection& connection);

}  // namespace jobperf::store
