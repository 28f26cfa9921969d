#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <string>

#include "base/ticker.h"
#include "data/linked_origin.h"

namespace stage::layer {

// Protects linked origins (see linked_origin.h) while a stage is mounted. It computes their checksums in the
// background, and holds a lease on each (F_SETLEASE in fcntl(2)). A program that opens the workspace's file for writing
// then blocks until this class has replaced the link with a copy. Thread-safe.
class OriginGuard {
 public:
  explicit OriginGuard(std::string origins);
  OriginGuard(const OriginGuard&) = delete;
  ~OriginGuard() { ticker_.stop(); }

  // As LinkedOrigin::make. It makes no hard link to a file that is open for writing, or that it may not lease.
  std::optional<std::string> link(const Blob& level, int file);
  // Starts to guard all existing links, whichever stage made them.
  void adopt_all();
  // Finishes the checksums that take only a moment, and gives up the leases.
  void close();

 private:
  class Lease {
   public:
    // Asks for a read lease on a new open file description of `file`. The kernel may refuse it.
    explicit Lease(int file);
    Lease(Lease&&) = default;
    ~Lease();

    bool is_intact() const;
    // The errno of the refusal; EAGAIN if the file is open for writing.
    int refusal() const { return refusal_; }

   private:
    Fd file_;
    int refusal_ = 0;
  };

  struct Guarded {
    Guarded(const std::string& origins, const std::string& name);

    LinkedOrigin origin;
    Lease lease;
    const bool was_untouched;  // when the lease began
    int64_t safe_until = 0;
    LinkedOrigin::Summing summing = LinkedOrigin::Summing::unfinished;
  };

  bool guard_all(bool is_closing);
  static bool guard(Guarded& guarded, int64_t deadline);

  const std::string origins_;
  std::mutex mutex_;  // a leaf; guards the next
  std::list<Guarded> arrivals_;
  std::list<Guarded> guarded_;  // only the ticker uses it, and close() after that
  Ticker ticker_;
};

}  // namespace stage::layer
