#include "cli/report/watch_session.h"

#include <fmt/core.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/error.h"
#include "base/style.h"
#include "base/text.h"
#include "cli/json.h"
#include "observe/report.h"

namespace stage::cli {
namespace {

using control::Choice;
using control::Notice;

constexpr auto kOneLine = JsonWriter::Layout::one_line;
constexpr const char* kChoices = "[o]nce, always for this [f]ile, always for this [r]ule, or [n]o, then Enter";

std::string word_in(std::string_view line) {
  std::string word = lower_case(line);
  std::erase_if(word, [](unsigned char letter) { return std::isspace(letter) != 0; });
  return word;
}

std::optional<bool> host_choice_of(std::string_view line) {
  const std::string word = word_in(line);
  if (word == "y" || word == "yes" || word == "a" || word == "allow" || word == "always") return true;
  return word == "n" || word == "no" ? std::optional(false) : std::nullopt;
}

std::optional<Choice> choice_of(std::string_view line) {
  const std::string word = word_in(line);
  if (word == "o" || word == "once" || word == "y" || word == "yes") return Choice::once;
  if (word == "f" || word == "file" || word == "a" || word == "always") return Choice::file;
  if (word == "r" || word == "rule") return Choice::rule;
  if (word == "n" || word == "no") return Choice::no;
  return std::nullopt;
}

}  // namespace

WatchSession::WatchSession(const store::Stage& stage, bool json, bool color)
    : json_(json), color_(color), typed_(isatty(STDIN_FILENO) == 1), hosts_(stage, json, color) {}

void WatchSession::follow(int socket, const std::string& greeting) {
  questions_.clear();
  answered_ = false;
  for (bool greeted = false;;) {
    // Input is left unread until there is a question, so answers can be piped in ahead.
    const bool has_question = asks_of_host() || (!questions_.empty() && !answered_);
    const bool wants_input = has_question && !input_ended_ && input_.find('\n') == std::string::npos;
    std::vector<pollfd> ready{{socket, POLLIN, 0}, {wants_input ? STDIN_FILENO : -1, POLLIN, 0}};
    hosts_.add_waits(ready);
    const auto wait = [&] { return poll(ready.data(), ready.size(), RefusedHosts::kBetweenLooksMs); };
    check(retry_interrupted(wait), "wait for events");
    if (ready[1].revents != 0) read_input();
    answer_from_input(socket);
    go_through_hosts(false);
    const bool has_news = hosts_.take(std::span(ready).subspan(2));
    if (has_news && typed_) prompt();
    go_through_hosts(has_news);
    // A run's last words go before the end of its server.
    const bool hosts_may_follow =
        std::any_of(ready.begin() + 2, ready.end(), [](const pollfd& run) { return run.revents != 0; });
    if (ready[0].revents != 0 && !hosts_may_follow) {
      const auto message = receive_message(socket);
      if (!message) return;
      if (!std::exchange(greeted, true)) say(greeting);
      const Notice notice = control::decode_notice(*message);
      take(notice);
      answer_from_input(socket);
      go_through_hosts(notice.kind == Notice::Kind::events && !notice.events.empty());
    }
    flush_results();
  }
}

void WatchSession::take(const Notice& notice) {
  switch (notice.kind) {
    case Notice::Kind::events:
      for (const observe::Event& event : notice.events) show_event(event);
      // Otherwise the question would scroll out of sight.
      if (typed_ && !notice.events.empty()) prompt();
      return;
    case Notice::Kind::dropped:
      return show_dropped(notice.number);
    case Notice::Kind::question:
      return add_question(notice);
    case Notice::Kind::allowed:
    case Notice::Kind::denied:
      return settle(notice.number, notice.kind == Notice::Kind::allowed);
  }
}

void WatchSession::show_event(const observe::Event& event) const {
  if (!json_) return print(observe::event_line(event, color_));
  JsonWriter json = json_output(kOneLine);
  write_fields(json.begin_object().field("type", "event"), event);
  json.end_object();
}

void WatchSession::show_dropped(uint64_t count) const {
  if (!json_) return print(fmt::format("({} dropped here, for want of time)\n", count_of(count, "event")));
  json_output(kOneLine).begin_object().field("type", "dropped").field("dropped", count).end_object();
}

void WatchSession::add_question(const Notice& question) {
  questions_.push_back(question);
  if (json_) {
    const observe::Event& event = question.events[0];
    JsonWriter json = json_output(kOneLine);
    json.begin_object().field("type", "ask").field("id", question.number).field("time_unix_ms", event.time_ms);
    json.path("path", event.path).field("op", name_of(event.op)).field("rule", event.rule);
    json.field("pid", event.pid).field("program", event.program).end_object();
  }
  if (questions_.size() == 1) begin_question();
}

void WatchSession::begin_question() const {
  // What was typed before a question was shown is no answer to it.
  if (typed_) tcflush(STDIN_FILENO, TCIFLUSH);
  prompt();
}

void WatchSession::settle(uint64_t number, bool allowed) {
  if (json_) {
    JsonWriter json = json_output(kOneLine);
    json.begin_object().field("type", "answer").field("id", number).field("allowed", allowed).end_object();
  }
  const auto found = std::find_if(questions_.begin(), questions_.end(),
                                  [&](const Notice& question) { return question.number == number; });
  if (found == questions_.end()) return;
  const bool was_shown = found == questions_.begin();
  questions_.erase(found);
  if (!was_shown) return;
  if (!std::exchange(answered_, false) && !json_) {
    print(allowed ? "  allowed meanwhile\n" : "  denied meanwhile: by another watcher, or for want of an answer\n");
  }
  if (!questions_.empty()) begin_question();
}

void WatchSession::prompt() const {
  if (json_ || questions_.empty() || answered_) return;
  const observe::Event& event = questions_.front().events[0];
  const std::string question = fmt::format("ask: {}[{}] wants to {} {} ({})", printable(event.program), event.pid,
                                           name_of(event.op), printable(event.path), event.rule);
  print(
      fmt::format("{}\n  allow {}\n", styled(Style::bold, styled(Style::yellow, question, color_), color_), kChoices));
}

void WatchSession::read_input() {
  std::array<char, 256> buffer{};
  const ssize_t size = retry_interrupted([&] { return read(STDIN_FILENO, buffer.data(), buffer.size()); });
  if (size > 0) {
    input_.append(buffer.data(), size);
  } else if (size == 0 || errno != EAGAIN) {
    input_ended_ = true;
    if (input_.empty()) return say("standard input has ended, so questions cannot be answered here");
    input_ += '\n';
  }
}

void WatchSession::answer_from_input(int socket) {
  while (!questions_.empty() && !answered_ && input_.find('\n') != std::string::npos) {
    const size_t end = input_.find('\n');
    const auto choice = choice_of(input_.substr(0, end));
    input_.erase(0, end + 1);
    if (!choice) {
      say(fmt::format("answer {}", kChoices));
      continue;
    }
    send_message(socket, control::encode_answer({questions_.front().number, *choice}));
    answered_ = true;
  }
}

bool WatchSession::asks_of_host() const {
  return questions_.empty() && hosts_.question() != 0;
}

void WatchSession::go_through_hosts(bool has_scrolled) {
  for (; asks_of_host(); has_scrolled = false) {
    const bool is_new = std::exchange(shown_host_, hosts_.question()) != hosts_.question();
    // What was typed before a question was shown is no answer to it.
    if (is_new && typed_) {
      tcflush(STDIN_FILENO, TCIFLUSH);
      input_.clear();
    }
    if (is_new || (has_scrolled && typed_)) hosts_.prompt();
    const size_t end = input_.find('\n');
    const auto allow = end == std::string::npos ? std::nullopt : host_choice_of(input_.substr(0, end));
    // A line such as "once" that was piped in ahead is kept for the file that it was meant for.
    if (end == std::string::npos || (!allow && !typed_)) return;
    input_.erase(0, end + 1);
    allow ? hosts_.answer(*allow) : say("answer [y]es or [n]o, then Enter");
  }
  shown_host_ = 0;
}

}  // namespace stage::cli
