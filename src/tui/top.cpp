#include "tui/top.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/verdict.hpp"
#include "model/units.hpp"
#include "tui/job_screen.hpp"
#include "tui/node_screen.hpp"
#include "tui/panels.hpp"
#include "tui/why_screen.hpp"

namespace jobperf::tui {
namespace {

// Which screen is shown, and the keys that lead from one to the other.
class Navigator {
 public:
  Lines draw(const Canvas& canvas, const Scene& scene) {
    if (why_screen_) return why_screen_->draw(canvas, scene);
    const auto host = open_host(scene);
    return host ? node_screen_.draw(canvas, scene, *host) : job_screen_.draw(canvas, scene);
  }

  // The host whose screen is open. It is remembered by its label, since an array's hosts come and go.
  std::optional<size_t> open_host(const Scene& scene) const {
    const auto host = std::ranges::find(scene.hosts, label_, &Host::label);
    return host == scene.hosts.end() ? std::nullopt
                                     : std::optional(static_cast<size_t>(host - scene.hosts.begin()));
  }

  // Returns true if the node's screen has used the key, so that the caller must ignore it.
  bool press(const Key& key, const Scene& scene) {
    const auto host = open_host(scene);
    if (host && !why_screen_ && node_screen_.press(key)) return true;
    if (key.is('w')) why_screen_.emplace();
    if (why_screen_) {
      why_screen_->press(key);
      if (key.name == KeyName::escape || key.name == KeyName::erase) why_screen_.reset();
      return false;
    }
    const size_t count = scene.hosts.size();
    const auto is_sideways = [&](KeyName name) { return key.name == name && !scene.is_replay; };
    if (key.name == KeyName::escape || key.name == KeyName::erase || is_sideways(KeyName::left)) {
      label_.clear();
    } else if (host && (key.is('n') || key.is('p'))) {
      label_ = scene.hosts[(*host + (key.is('n') ? 1 : count - 1)) % count].label;
    } else if (!host && count > 0 && (key.name == KeyName::enter || is_sideways(KeyName::right))) {
      label_ = scene.hosts[*job_screen_.chosen_host(scene)].label;
    } else if (!host) {
      job_screen_.press(key);
    }
    return false;
  }

 private:
  JobScreen job_screen_;
  NodeScreen node_screen_;
  std::optional<WhyScreen> why_screen_;  // set while it is open
  std::string label_;
};

// The last few hundred ticks of a live job.
class RecentFrames {
 public:
  void take(const News& news) {
    constexpr std::ptrdiff_t most_frames = 300;
    if (news.report == report_) return;
    const auto old_report = std::exchange(report_, news.report);
    const auto old_hosts = std::exchange(hosts_, hosts_of(*report_));
    if (!std::ranges::equal(old_hosts, hosts_, {}, &Host::label, &Host::label)) reorder(old_hosts);
    if (std::exchange(ticks_, news.ticks) == news.ticks) return;
    // Ticks that were missed, as while suspended, show as a gap.
    const double missed =
        frames_.empty() ? 0 : ((report_->time - frames_.back().time) / news.tick_seconds) - 2;
    frames_.resize(frames_.size() + static_cast<size_t>(std::clamp<double>(missed, 0, most_frames)),
                   {.hosts = std::vector<Reading>(hosts_.size())});
    frames_.push_back(present_frame(*report_));
    frames_.erase(frames_.begin(), frames_.end() - std::min(most_frames, std::ssize(frames_)));
  }

  Scene scene(const News& news, double now) const {
    return {*report_, hosts_, frames_, false, news.problem, now, news.is_looking};
  }

 private:
  void reorder(const std::vector<Host>& old_hosts) {
    std::map<std::string_view, size_t> places;
    for (size_t host = 0; host < old_hosts.size(); ++host) places[old_hosts[host].label] = host;
    for (auto& frame : frames_) {
      const auto old = std::exchange(frame.hosts, std::vector<Reading>(hosts_.size()));
      for (size_t host = 0; host < hosts_.size(); ++host) {
        if (const auto place = places.find(hosts_[host].label); place != places.end())
          frame.hosts[host] = old[place->second];
      }
    }
  }

  std::shared_ptr<const Report> report_;
  std::vector<Host> hosts_;
  std::vector<Frame> frames_;
  size_t ticks_ = 0;
};

bool quits(const Key& key) {
  return key.is('q') || key.is('Q');
}

}  // namespace

Parting show_live(Display& display, Feed& feed, bool is_recorded, const std::function<double()>& now) {
  News news;
  while (!(news = feed.latest()).report) {
    if (news.has_failed) return Parting::nothing_live;
    display.draw({Line(" jobperf ", Ink::key).add(" Asking the scheduler and the nodes...", Ink::quiet),
                  {},
                  key_help({{"q", "quit"}})});
    const auto keys = display.wait(feed.fd());
    if (!keys || std::ranges::any_of(*keys, quits)) return Parting::quit;
  }
  if (is_recorded && news.report->job.has_ended()) return Parting::nothing_live;

  Navigator navigator;
  RecentFrames recent;
  for (;; news = feed.latest()) {
    recent.take(news);
    const Scene scene = recent.scene(news, now());
    const auto host = navigator.open_host(scene);
    feed.look_at(host ? scene.hosts[*host].run->job.id : "",
                 host ? scene.hosts[*host].node->allocation.name : "");
    display.draw(navigator.draw(display.canvas(), scene));
    const auto keys = display.wait(feed.fd());
    if (!keys) return Parting::quit;
    for (const Key& key : *keys) {
      if (navigator.press(key, scene)) continue;
      if (quits(key)) return Parting::quit;
      if (key.is('w')) feed.begin_look();
    }
  }
}

void show_recording(Display& display, const Report& report, const std::vector<Frame>& frames) {
  const auto hosts = hosts_of(report);
  const size_t leap = std::max<size_t>(frames.size() / 10, 2);
  Navigator navigator;
  for (size_t shown = frames.size();;) {
    shown = std::clamp(shown, std::min<size_t>(frames.size(), 1), frames.size());
    const Scene scene{report, hosts, std::span(frames).first(shown), true};
    display.draw(navigator.draw(display.canvas(), scene));
    const auto keys = display.wait(-1);
    if (!keys) return;
    for (const Key& key : *keys) {
      if (navigator.press(key, scene)) continue;
      if (quits(key)) return;
      if (key.name == KeyName::left || key.is('[')) shown = spare(shown, key.is('[') ? leap : 1);
      if (key.name == KeyName::right || key.is(']')) shown += key.is(']') ? leap : 1;
    }
  }
}

std::optional<std::string> pick_job(Display& display, const std::vector<Job>& jobs) {
  size_t id_columns = 6;
  for (const auto& job : jobs) id_columns = std::max(id_columns, job.id.size());
  for (Scroll scroll;;) {
    const Canvas canvas = display.canvas();
    scroll.settle(jobs.size(), spare(canvas.rows, 4));
    Lines body{Line()
                   .left("Job ID", id_columns + 2)
                   .left("State", 12)
                   .right("Walltime", 11)
                   .right("Cores", 7)
                   .add("  Name")
                   .paint(Ink::quiet)};
    for (size_t row = scroll.first; row < std::min(jobs.size(), scroll.first + scroll.height); ++row) {
      const Job& job = jobs[row];
      body.push_back(
          Line()
              .left(canvas.safe(job.id), id_columns + 2)
              .left(canvas.safe(job.state), 12, ink_of(level_of_state(job.state)))
              .right(job.has_started() && job.elapsed_seconds ? format_duration(*job.elapsed_seconds) : "-",
                     11)
              .right(decimal(job.requested.cores, 0), 7)
              .add("  " + canvas.safe(job.name)));
      if (row == scroll.chosen) body.back().fit(spare(canvas.columns, 4)).paint(Ink::chosen);
    }
    Lines lines = boxed(canvas, Line("Your jobs", Ink::strong), {}, std::move(body), canvas.columns,
                        spare(canvas.rows, 1));
    lines.push_back(key_help({{"q", "quit"}, {canvas.glyph("↑↓", "Up/Down"), "choose"}, {"Enter", "show"}}));
    display.draw(lines);

    const auto keys = display.wait(-1);
    if (!keys) return std::nullopt;
    for (const Key& key : *keys) {
      if (quits(key) || key.name == KeyName::escape) return std::nullopt;
      if (key.name == KeyName::enter) return jobs[std::min(scroll.chosen, jobs.size() - 1)].id;
      move_choice(key, scroll);
    }
  }
}

}  // namespace jobperf::tui
