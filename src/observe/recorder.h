#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/path.h"
#include "observe/counters.h"
#include "store/catalogue.h"

namespace stage::observe {

// The counters of one path, defined in path_table.h. It lasts as long as its Recorder.
class Path;

struct Hit {
  Path* path = nullptr;  // null once the table of paths is full
  Op op = Op::lookup;
  Outcome outcome = Outcome::succeeded;
  bool changing = false;            // true for a change, whether or not it succeeded; counted under fs.stage too
  bool reading = false;             // true for an open for reading, or a readlink; the first on a path is an event
  uint64_t bytes = 0;               // bytes read for Op::read, or written for Op::write
  std::span<const uint32_t> rules;  // the winning rules, as indices into RecorderOptions::rule_ids
  pid_t thread = 0;                 // the caller's thread id, from the request; 0 for the kernel itself
  bool writing = false;  // an open for writing or an access(W_OK): `policy suggest` must leave the path writable
};

struct RecorderOptions {
  Mode mode = Mode::fast;
  std::vector<std::string> rule_ids;
  std::string encoded_rules;  // stored with the counters, for reports
  size_t path_limit = 2'000'000;
  store::Book book = store::Book::workspace;  // the catalogue that it saves to
  std::string mount_id;                       // if empty, a new id is made
};

// Counts the requests of one mount and saves them to the stage's catalogue from a thread of its own, at most a second
// late. Everything but construction and destruction is thread-safe, and only flush waits for anything.
class Recorder {
 public:
  Recorder(const store::Stage& stage, RecorderOptions options);
  // Saves what is left, and records that the mount ended cleanly.
  ~Recorder();

  const store::Stage& stage() const;
  // Returns the id of this mount in the catalogue.
  const std::string& mount_id() const;

  Path& root();
  // Finds or adds a path. Once the table is full, it adds one only if `must_keep`, and otherwise returns null.
  Path* child(Path& parent, Name name, bool must_keep);
  static std::string text_of(const Path& path);

  // Counts a request. Call it before the reply, while the calling process is sure to exist.
  void count(const Hit& hit);
  // Returns once everything counted so far is in the catalogue, or saving it has failed. What could not be saved is
  // logged, kept in memory and tried again.
  void flush();

  // A Listener is called on the Recorder's thread soon after events happen, with the number dropped since its last
  // call. It must not block. Pass an empty one to end the calls.
  using Listener = std::function<void(std::span<const Event> events, uint64_t dropped)>;
  void listen(Listener listener);

  // A hook that sees each hit before the Recorder counts it, and is told of each listener. Accounts is one.
  class Detour {
   public:
    virtual ~Detour() = default;
    // Returns true if it has dealt with the hit, which this Recorder then ignores.
    virtual bool take(const Hit& hit) = 0;
    virtual void listen(const Listener& listener) = 0;
  };
  // Call this only while nothing is being counted.
  void set_detour(Detour* detour) { detour_ = detour; }

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
  Detour* detour_ = nullptr;
};

}  // namespace stage::observe
