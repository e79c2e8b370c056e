#pragma once

#include "tui/frame.hpp"
#include "tui/keys.hpp"
#include "tui/process_rows.hpp"

namespace jobperf::tui {

// One node: its cores, its GPUs and the job's processes.
class NodeScreen {
 public:
  Lines draw(const Canvas& canvas, const Scene& scene, size_t host);
  // Returns whether it has used the key. While a filter is being typed, it uses every key.
  bool press(const Key& key);

 private:
  Lines processes_panel(const Canvas& canvas, const Scene& scene, const NodeReport& node, size_t height);
  void type(const Key& key);

  Scroll scroll_;
  ProcessChoice choice_;
  bool is_typing_ = false;
};

}  // namespace jobperf::tui
