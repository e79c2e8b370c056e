#include "daemon/report_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <tuple>

#include "daemon/acting_as.hpp"
#include "daemon/log.hpp"
#include "os/file.hpp"
#include "os/whole_file.hpp"
#include "store/daemon_report_json.hpp"
#include "store/report_folder.hpp"
#include "view/daemon_report_text.hpp"

namespace jobperf::daemon {
namespace {

// The user may have put a link or another user's folder in its place, so both are refused. The user may also
// have changed its mode or group, which would keep the reports from staff, so those are put back.
os::Fd open_own_folder(const os::Fd& parent, const std::string& name, uid_t uid, mode_t mode, gid_t group) {
  const auto make = [&] { return mkdirat(parent.get(), name.c_str(), mode) == 0 || errno == EEXIST; };
  if (!make()) os::throw_errno("cannot make the folder " + name);
  struct stat status{};
  if (fstatat(parent.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 && status.st_uid != uid)
    throw Refused("the folder " + name + " belongs to another user", true);
  os::Fd folder(openat(parent.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!folder && (errno == EACCES || errno == ENOTDIR || errno == ELOOP))
    throw Refused("cannot open the folder " + name + ": " + os::error_text(errno), false);
  if (!folder || fstat(folder.get(), &status) != 0) os::throw_errno("cannot open the folder " + name);
  if (status.st_uid != uid) throw Refused("the folder " + name + " belongs to another user", true);
  if ((mode & S_IRGRP) != 0 && status.st_gid != group) std::ignore = fchown(folder.get(), uid, group);
  if ((status.st_mode & mode) != mode) fchmod(folder.get(), (status.st_mode & ACCESSPERMS) | mode);
  return folder;
}

// What a user can bring about in their own folder.
bool is_up_to_the_owner(const std::system_error& error) {
  return error.code().value() == EDQUOT || error.code().value() == EISDIR || error.code().value() == EEXIST;
}

class ReportFolder final : public Destination {
 public:
  explicit ReportFolder(std::string path) : path_(std::move(path)) {}

  void open() override {
    // O_PATH needs no right to read the folder, which root may lack on NFS.
    top_ = os::Fd(::open(path_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!top_ || fstat(top_.get(), &status_) != 0)
      throw Unreachable("cannot open " + path_ + ": " + os::error_text(errno));
  }

  void close() override { top_.close(); }

  void deliver(const std::vector<DaemonReport>& item) override {
    for (const auto& report : item) {
      if (!report.job.uid)
        log_line("Job " + report.job.id + " gets no report: no hook or process named its owner.");
      const std::string place = "job " + report.job.id + " of " + report.job.user + ", in " + path_ + ": ";
      try {
        if (report.job.uid) write(report, static_cast<uid_t>(*report.job.uid));
      } catch (const Refused& error) {
        throw Refused(place + error.what(), error.needs_staff);
      } catch (const std::system_error& error) {
        if (is_up_to_the_owner(error)) throw Refused(place + error.what(), false);
        throw std::runtime_error(place + error.what());
      }
    }
  }

 private:
  void write(const DaemonReport& report, uid_t uid) const {
    const bool has_group = (status_.st_mode & S_ISGID) != 0;
    const mode_t folder_mode = os::private_folder_mode | (has_group ? S_IRGRP | S_IXGRP : 0);
    const mode_t file_mode = os::private_file_mode | (has_group ? S_IRGRP : 0);
    const store::ReportPath file = store::report_path_of(report);
    // If users may not make folders there, root makes the user's and hands it over.
    if ((status_.st_mode & S_IWOTH) == 0 && mkdirat(top_.get(), file.user_folder.c_str(), folder_mode) == 0 &&
        fchownat(top_.get(), file.user_folder.c_str(), uid, static_cast<gid_t>(-1), AT_SYMLINK_NOFOLLOW) !=
            0) {
      const int error = errno;
      unlinkat(top_.get(), file.user_folder.c_str(), AT_REMOVEDIR);
      errno = error;
      os::throw_errno("cannot hand the folder " + file.user_folder + " to its user");
    }

    const gid_t group = has_group ? status_.st_gid : getegid();
    const ActingAs owner(uid, group);
    const os::Fd folder = open_own_folder(open_own_folder(top_, file.user_folder, uid, folder_mode, group),
                                          file.job_folder, uid, folder_mode, group);
    struct stat ignored{};
    if (fstatat(folder.get(), (file.stem + ".json").c_str(), &ignored, AT_SYMLINK_NOFOLLOW) == 0) return;
    os::put_file(folder, file.stem + ".txt", view::daemon_report_text(report), file_mode, os::Sync::yes);
    os::put_file(folder, file.stem + ".json", store::to_json(report), file_mode, os::Sync::yes);
  }

  std::string path_;
  os::Fd top_;
  struct stat status_{};
};

}  // namespace

std::unique_ptr<Destination> report_folder(std::string path) {
  return std::make_unique<ReportFolder>(std::move(path));
}

}  // namespace jobperf::daemon
