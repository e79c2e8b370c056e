#pragma once

#include <optional>

#include "tui/frame.hpp"
#include "tui/keys.hpp"

namespace jobperf::tui {

// The whole job, with a row for each node.
class JobScreen {
 public:
  Lines draw(const Canvas& canvas, const Scene& scene);
  void press(const Key& key);
  // An index into scene.hosts.
  std::optional<size_t> chosen_host(const Scene& scene) const;

 private:
  std::vector<size_t> ordered_hosts(const Scene& scene) const;
  Lines nodes_panel(const Canvas& canvas, const Scene& scene, size_t height);

  Scroll scroll_;
  size_t order_ = 0;
};

}  // namespace jobperf::tui
