#include "observe/accounts.h"

#include <utility>

#include "observe/digest.h"

namespace stage::observe {

Accounts::Accounts(const store::Stage& stage, const RecorderOptions& options)
    : stage_(stage),
      options_(options),
      first_(std::make_shared<Recorder>(stage, options)),
      first_is_runs_(options.book != store::Book::own) {
  (first_is_runs_ ? of_runs_ : of_user_) = first_;
}

Accounts::~Accounts() {
  first_->set_detour(nullptr);
}

void Accounts::tell_apart() {
  tells_apart_ = true;
  first_->set_detour(this);
}

std::shared_ptr<Recorder> Accounts::make_recorder(const std::lock_guard<std::mutex>& /*lock*/, store::Book book,
                                                  const std::string& mount_id) {
  RecorderOptions options = options_;
  options.book = book;
  options.mount_id = mount_id;
  auto recorder = std::make_shared<Recorder>(stage_, std::move(options));
  if (listener_) recorder->listen(listener_);
  return recorder;
}

std::string Accounts::begin_run(pid_t run, const std::string& mount_id) {
  if (!tells_apart_) return first_->mount_id();
  const std::lock_guard lock(mutex_);
  if (!of_runs_) {
    of_runs_ =
        make_recorder(lock, options_.book == store::Book::home ? options_.book : store::Book::workspace, mount_id);
  }
  processes_.add(run);
  return of_runs_->mount_id();
}

void Accounts::end_run(pid_t run) {
  std::unique_lock lock(mutex_);
  processes_.remove(run);
  if (!tells_apart_ || !processes_.is_empty()) return;
  first_is_runs_ = false;
  const std::shared_ptr<Recorder> ended = std::exchange(of_runs_, nullptr);
  lock.unlock();
  if (ended) ended->flush();
}

void Accounts::flush() {
  std::unique_lock lock(mutex_);
  const std::array recorders{of_runs_, of_user_};
  lock.unlock();
  for (const auto& recorder : recorders) {
    if (recorder) recorder->flush();
  }
}

bool Accounts::take(const Hit& hit) {
  // Every hit in the home view is a run's: the user's programs have no reason to enter it.
  const bool is_home = options_.book == store::Book::home;
  const bool is_runs = is_home || processes_.has(hit.thread);
  if (is_runs && first_is_runs_.load(std::memory_order_relaxed)) return false;
  // Ignore a mere stat of the root. fusermount3, df and the like do that to every mount, without using the view.
  if (!is_runs && !has_seen_user() && hit.path == &first_->root() && only_looks(hit.op)) return true;
  if (!is_runs) has_seen_user_.store(true, std::memory_order_relaxed);
  std::shared_ptr<Recorder> recorder;
  {
    const std::lock_guard lock(mutex_);
    if (!is_runs && !of_user_) of_user_ = make_recorder(lock, store::Book::own, "");
    recorder = is_runs ? of_runs_ : of_user_;
  }
  if (recorder == first_) return false;
  if (!recorder) return true;
  Hit passed = hit;
  if (hit.path != nullptr) {
    const std::string path = Recorder::text_of(*hit.path);
    passed.path = &recorder->root();
    for (const Name name : components_of(path)) passed.path = recorder->child(*passed.path, name, true);
  }
  recorder->count(passed);
  return true;
}

void Accounts::listen(const Recorder::Listener& listener) {
  const std::lock_guard lock(mutex_);
  listener_ = listener;
  for (const auto& recorder : {of_runs_, of_user_}) {
    if (recorder && recorder != first_) recorder->listen(listener);
  }
}

}  // namespace stage::observe
