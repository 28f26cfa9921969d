#include "control/watchers.h"

#include <algorithm>
#include <list>
#include <map>
#include <set>

#include "base/clock.h"
#include "control/watchers_link.h"
#include "observe/callers.h"
#include "store/presence.h"

// Lock order: Parts::listening_mutex, the Recorder's listener, then Parts::mutex, then a link's.
namespace stage::control {

struct Watchers::Parts {
  using Clock = std::chrono::steady_clock;

  struct Open {
    const observe::Path* path;
    std::vector<uint32_t> rules;
    Message notice;
    Clock::time_point deadline;
    std::function<void(bool)> answered;
    std::optional<bool> answer;
  };

  void tell(std::span<const observe::Event> events, uint64_t dropped);
  void take_answer(const Answer& answer);
  void work();
  void listen_if_watched();
  // The caller of each of these four holds `mutex`.
  uint32_t count() const;
  std::optional<bool> standing_answer(const observe::Path* path, const std::vector<uint32_t>& rule_numbers) const;
  std::vector<Open> take_settled();
  void start();

  observe::Recorder& recorder;
  std::vector<std::string> rule_ids;
  std::chrono::milliseconds patience;

  std::mutex listening_mutex;
  std::mutex mutex;  // guards all the fields below
  std::condition_variable changed;
  std::list<WatcherLink> links;
  std::map<uint64_t, Open> questions;
  Fd asking;  // while it is open, other processes can see that a question is waiting
  uint64_t questions_asked = 0;
  std::set<const observe::Path*> allowed_paths;
  std::set<uint32_t> allowed_rules;
  bool was_watched = false;
  bool stopping = false;
  // This thread delivers answers and removes closed links. It is not started until a watcher or a question comes.
  std::thread thread;
};

uint32_t Watchers::Parts::count() const {
  const auto open = std::count_if(links.begin(), links.end(), [](const WatcherLink& link) { return link.is_open(); });
  // A run's first request may arrive before the watcher that was started for it has connected. That watcher counts too.
  return open == 0 && !was_watched && store::is_watcher_waiting(recorder.stage()) ? 1 : open;
}

std::optional<bool> Watchers::Parts::standing_answer(const observe::Path* path,
                                                     const std::vector<uint32_t>& rule_numbers) const {
  const auto is_allowed = [&](uint32_t rule) { return allowed_rules.contains(rule); };
  if (allowed_paths.contains(path)) return true;
  if (!rule_numbers.empty() && std::all_of(rule_numbers.begin(), rule_numbers.end(), is_allowed)) return true;
  return stopping || count() == 0 ? std::optional(false) : std::nullopt;
}

void Watchers::Parts::tell(std::span<const observe::Event> events, uint64_t dropped) {
  constexpr size_t kEventsInMessage = 512;
  do {
    const auto some = events.first(std::min(events.size(), kEventsInMessage));
    const Message message = encode_notice(Notice::Kind::events, 0, some);
    const std::lock_guard lock(mutex);
    for (WatcherLink& link : links) link.send_events(message, some.size(), dropped);
    events = events.subspan(some.size());
    dropped = 0;
  } while (!events.empty());
}

void Watchers::Parts::take_answer(const Answer& answer) {
  const std::lock_guard lock(mutex);
  const auto found = questions.find(answer.question);
  if (found == questions.end() || found->second.answer) return;  // Another watcher has answered, or it has timed out.
  Open& question = found->second;
  question.answer = answer.choice != Choice::no;
  if (answer.choice == Choice::file && question.path != nullptr) allowed_paths.insert(question.path);
  if (answer.choice == Choice::rule) allowed_rules.insert(question.rules.begin(), question.rules.end());
  changed.notify_all();
}

std::vector<Watchers::Parts::Open> Watchers::Parts::take_settled() {
  std::vector<Open> settled;
  for (auto entry = questions.begin(); entry != questions.end();) {
    Open& question = entry->second;
    if (!question.answer) question.answer = standing_answer(question.path, question.rules);
    if (!question.answer && Clock::now() >= question.deadline) question.answer = false;
    if (!question.answer) {
      ++entry;
      continue;
    }
    question.notice = encode_notice(*question.answer ? Notice::Kind::allowed : Notice::Kind::denied, entry->first);
    settled.push_back(std::move(question));
    entry = questions.erase(entry);
  }
  if (questions.empty()) asking.reset();
  // The oldest question is announced last. A watcher that hears of it moves on to its next question, and must know by
  // then which ones are left.
  for (auto question = settled.rbegin(); question != settled.rend(); ++question) {
    for (WatcherLink& link : links) link.send(question->notice);
  }
  return settled;
}

void Watchers::Parts::listen_if_watched() {
  const std::lock_guard listening(listening_mutex);
  std::unique_lock lock(mutex);
  const bool watched = !links.empty();
  lock.unlock();
  recorder.listen(watched ? std::bind_front(&Parts::tell, this) : observe::Recorder::Listener());
}

void Watchers::Parts::work() {
  for (std::unique_lock lock(mutex); !stopping || !links.empty() || !questions.empty();) {
    std::vector<Open> settled = take_settled();
    std::list<WatcherLink> closed;
    for (auto link = links.begin(); link != links.end();) {
      const auto here = link++;
      if (stopping || !here->is_open()) closed.splice(closed.end(), links, here);
    }
    if (settled.empty() && closed.empty()) {
      questions.empty() ? changed.wait(lock) : void(changed.wait_until(lock, questions.begin()->second.deadline));
      continue;
    }
    lock.unlock();
    if (!closed.empty()) listen_if_watched();
    for (const Open& question : settled) question.answered(question.answer == true);
    closed.clear();
    lock.lock();
  }
}

void Watchers::Parts::start() {
  if (!thread.joinable()) thread = std::thread(&Parts::work, this);
  changed.notify_all();
}

Watchers::Watchers(observe::Recorder& recorder, const policy::Rules& rules, std::chrono::milliseconds patience)
    : parts_(new Parts{recorder, {}, patience}) {
  for (const policy::Rule& rule : rules) parts_->rule_ids.push_back(rule.id);
}

Watchers::~Watchers() {
  if (count() > 0) parts_->recorder.flush();  // The watchers get the last events this way.
  std::unique_lock lock(parts_->mutex);
  parts_->stopping = true;
  parts_->changed.notify_all();
  lock.unlock();
  if (parts_->thread.joinable()) parts_->thread.join();
}

void Watchers::add(Fd socket) {
  Parts* parts = parts_.get();
  std::unique_lock lock(parts->mutex);
  WatcherLink& link =
      parts->links.emplace_back(std::move(socket), std::bind_front(&Parts::take_answer, parts), [parts] {
        const std::lock_guard closing(parts->mutex);
        parts->changed.notify_all();
      });
  for (const auto& [number, question] : parts->questions) link.send(question.notice);
  parts->was_watched = true;
  parts->start();
  lock.unlock();
  parts->listen_if_watched();
  parts->tell({}, 0);  // This empty notice tells the watcher that it misses no event from now on.
}

uint32_t Watchers::count() const {
  const std::lock_guard lock(parts_->mutex);
  return parts_->count();
}

std::optional<bool> Watchers::standing_answer(const Question& question) const {
  const std::lock_guard lock(parts_->mutex);
  return parts_->standing_answer(question.path, question.verdict->rules);
}

void Watchers::ask(const Question& question, std::function<void(bool)> answered) {
  const observe::Caller caller = observe::caller_of(question.thread);
  const std::string path = question.path != nullptr ? observe::Recorder::text_of(*question.path) : "";
  std::vector<observe::Event> events;
  for (const uint32_t rule : question.verdict->rules) {
    events.push_back({.time_ms = Time::now().unix_ms(),
                      .path = path,
                      .op = question.op,
                      .rule = parts_->rule_ids.at(rule),
                      .pid = caller.pid,
                      .program = std::string(caller.program())});
  }
  const std::lock_guard lock(parts_->mutex);
  if (!parts_->asking) parts_->asking = store::announce_question(parts_->recorder.stage());
  const uint64_t number = ++parts_->questions_asked;
  const Message notice = encode_notice(Notice::Kind::question, number, events);
  parts_->questions[number] = {question.path, question.verdict->rules, notice, Parts::Clock::now() + parts_->patience,
                               std::move(answered)};
  for (WatcherLink& link : parts_->links) link.send(notice);
  parts_->start();
}

}  // namespace stage::control
