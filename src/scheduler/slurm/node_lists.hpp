#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace jobperf::slurm {

// Expands the host lists of one answer, where a few bytes can stand for gigabytes of names.
// A malformed list has no names. One beyond the limits throws Error.
class NodeLists {
 public:
  using Names = std::vector<std::string>;

  Names expand(std::string_view list);
  // Each distinct list is expanded once. The text must outlive this.
  std::shared_ptr<const Names> shared(std::string_view list);

 private:
  double names_ = 0;
  std::map<std::string_view, std::shared_ptr<const Names>> known_;
};

}  // namespace jobperf::slurm
