#include "fusefs/adapter/questions.h"

#include <linux/fuse.h>

#include <cstring>

namespace stage::fusefs {
namespace {

// While a request that had been set aside is served again, the answers that it has been given. Otherwise null.
thread_local const std::map<const observe::Path*, bool>* t_answers = nullptr;

}  // namespace

void Questions::open(Connection& connection) {
  const std::lock_guard lock(shared_->mutex);
  shared_->connection = &connection;
}

void Questions::close() {
  std::unique_lock lock(shared_->mutex);
  // Each waiting request holds locks in the kernel that other programs may be waiting for, so each must get a reply.
  for (const auto& [unique, waiting] : shared_->waiting) shared_->connection->reply_error(unique, EACCES);
  shared_->waiting.clear();
  shared_->connection = nullptr;
  shared_->idle.wait(lock, [&] { return shared_->being_served == 0; });
}

std::optional<bool> Questions::answer(const control::Watchers::Question& question) {
  if (watchers_ == nullptr) return false;
  if (t_answers != nullptr && t_answers->contains(question.path)) return t_answers->at(question.path);
  if (const auto standing = watchers_->standing_answer(question)) return standing;

  Waiting waiting{std::string(current_request().bytes)};
  if (t_answers != nullptr) waiting.answers = *t_answers;
  fuse_in_header header{};
  std::memcpy(&header, waiting.request.data(), sizeof header);
  if (header.opcode == FUSE_SETATTR && current_request().drops_set_id) {  // libfuse has wiped the flag.
    reinterpret_cast<fuse_setattr_in*>(&waiting.request[sizeof header])->valid |= FATTR_KILL_SUIDGID;
  }
  {
    const std::lock_guard lock(shared_->mutex);
    if (shared_->connection == nullptr) return false;
    shared_->waiting.emplace(header.unique, std::move(waiting));
  }
  watchers_->ask(question, [shared = shared_, unique = header.unique, path = question.path](bool allowed) {
    resume(*shared, unique, path, allowed);
  });
  return std::nullopt;
}

void Questions::resume(Shared& shared, uint64_t unique, const observe::Path* path, bool allowed) {
  std::unique_lock lock(shared.mutex);
  auto entry = shared.waiting.extract(unique);
  if (entry.empty()) return;
  Connection& connection = *shared.connection;
  ++shared.being_served;
  lock.unlock();

  Waiting& waiting = entry.mapped();
  waiting.answers[path] = allowed;
  t_answers = &waiting.answers;
  connection.process(waiting.request.data(), waiting.request.size());
  t_answers = nullptr;

  lock.lock();
  --shared.being_served;
  shared.idle.notify_all();
}

void Questions::interrupt(uint64_t unique) {
  const std::lock_guard lock(shared_->mutex);
  if (shared_->waiting.erase(unique) > 0) shared_->connection->reply_error(unique, EINTR);
}

}  // namespace stage::fusefs
