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

WatchSession::WatchSession(bool json, bool color, bool names_stages)
    : json_(json), color_(color), names_stages_(names_stages), is_interactive_(isatty(STDIN_FILENO) == 1) {}

void WatchSession::add(const store::Stage& stage, control::Client client) {
  client.call({"watch"});
  followed_.push_back({stage, std::move(client), RefusedHosts(stage, json_, color_)});
}

bool WatchSession::follows(const store::Stage& stage) const {
  return std::ranges::any_of(followed_, [&](const Followed& each) { return each.stage.name() == stage.name(); });
}

void WatchSession::step(int timeout_ms) {
  // Input is left unread until there is a question, so answers can be piped in ahead.
  const bool has_question = stage_with_host_question() != nullptr || (!questions_.empty() && !answered_);
  const bool wants_input = has_question && !input_ended_ && input_.find('\n') == std::string::npos;
  std::vector<pollfd> ready{{wants_input ? STDIN_FILENO : -1, POLLIN, 0}};
  std::vector<size_t> starts;  // where each stage's entries begin in `ready`: first its server's, then its runs'
  for (Followed& each : followed_) {
    starts.push_back(ready.size());
    ready.push_back({each.client.socket(), POLLIN, 0});
    each.hosts.add_waits(ready);
  }
  starts.push_back(ready.size());
  check(retry_interrupted([&] { return poll(ready.data(), ready.size(), timeout_ms); }), "wait for events");
  if (ready[0].revents != 0) read_input();
  answer_from_input();
  ask_about_hosts(false);
  auto start = starts.begin();
  for (auto each = followed_.begin(); each != followed_.end(); ++start) {
    const bool goes_on = take_from(*each, std::span(ready).subspan(start[0], start[1] - start[0]));
    flush_results();
    if (!goes_on) forget(*each);
    each = goes_on ? std::next(each) : followed_.erase(each);
  }
}

bool WatchSession::take_from(Followed& followed, std::span<const pollfd> ready) {
  const bool has_news = followed.hosts.take(ready.subspan(1));
  if (has_news && is_interactive_) prompt();
  ask_about_hosts(has_news);
  // If a run has more to say, read that before the server's socket, so that its last refusals are printed before "was
  // unmounted".
  const bool hosts_may_follow =
      std::ranges::any_of(ready.subspan(1), [](const pollfd& run) { return run.revents != 0; });
  if (ready[0].revents == 0 || hosts_may_follow) return true;
  const auto message = receive_message(followed.client.socket());
  if (!message) return false;
  // The server's first notice shows that it has registered us, so no later event can be missed. Only then do we say
  // that we are watching.
  if (!std::exchange(followed.is_announced, true))
    say(fmt::format("watching stage '{}' of {}", followed.stage.name(), printable(followed.stage.workspace())));
  const Notice notice = control::decode_notice(*message);
  take(followed, notice);
  answer_from_input();
  ask_about_hosts(notice.kind == Notice::Kind::events && !notice.events.empty());
  return true;
}

void WatchSession::forget(const Followed& gone) {
  say(fmt::format("stage '{}' was unmounted", gone.stage.name()));
  const bool was_shown = !questions_.empty() && questions_.front().from == &gone;
  std::erase_if(questions_, [&](const Question& question) { return question.from == &gone; });
  if (shown_host_.first == &gone) shown_host_ = {};
  if (!was_shown) return;
  answered_ = false;
  if (!questions_.empty()) begin_question();
}

void WatchSession::take(Followed& from, const Notice& notice) {
  switch (notice.kind) {
    case Notice::Kind::events:
      for (const observe::Event& event : notice.events) show_event(from, event);
      // Otherwise the question would scroll out of sight.
      if (is_interactive_ && !notice.events.empty()) prompt();
      return;
    case Notice::Kind::dropped:
      return show_dropped(from, notice.number);
    case Notice::Kind::question:
      return add_question(from, notice);
    case Notice::Kind::allowed:
    case Notice::Kind::denied:
      return close_question(from, notice.number, notice.kind == Notice::Kind::allowed);
  }
}

std::string WatchSession::line_prefix(const Followed& from) const {
  return names_stages_ ? fmt::format("{:<12}  ", from.stage.name()) : "";
}

void WatchSession::show_event(const Followed& from, const observe::Event& event) const {
  if (!json_) return print(line_prefix(from) + observe::event_line(event, color_));
  JsonWriter json = json_output(JsonWriter::Layout::one_line);
  write_fields(json.begin_object().field("type", "event").field("stage", from.stage.name()), event);
  json.end_object();
}

void WatchSession::show_dropped(const Followed& from, uint64_t count) const {
  if (!json_)
    return print(fmt::format("{}({} dropped here, for want of time)\n", line_prefix(from), count_of(count, "event")));
  JsonWriter json = json_output(JsonWriter::Layout::one_line);
  json.begin_object().field("type", "dropped").field("stage", from.stage.name()).field("dropped", count).end_object();
}

void WatchSession::add_question(Followed& from, const Notice& question) {
  questions_.push_back({&from, question});
  if (json_) {
    const observe::Event& event = question.events[0];
    JsonWriter json = json_output(JsonWriter::Layout::one_line);
    json.begin_object().field("type", "ask").field("stage", from.stage.name()).field("id", question.number);
    json.field("time_unix_ms", event.time_ms).path("path", event.path).field("op", name_of(event.op));
    json.field("rule", event.rule).field("pid", event.pid).field("program", event.program).end_object();
  }
  if (questions_.size() == 1) begin_question();
}

void WatchSession::begin_question() const {
  // What was typed before a question was shown is no answer to it.
  if (is_interactive_) tcflush(STDIN_FILENO, TCIFLUSH);
  prompt();
}

void WatchSession::close_question(const Followed& from, uint64_t number, bool allowed) {
  if (json_) {
    JsonWriter json = json_output(JsonWriter::Layout::one_line);
    json.begin_object().field("type", "answer").field("stage", from.stage.name());
    json.field("id", number).field("allowed", allowed).end_object();
  }
  const auto found = std::find_if(questions_.begin(), questions_.end(), [&](const Question& each) {
    return each.from == &from && each.notice.number == number;
  });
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
  const observe::Event& event = questions_.front().notice.events[0];
  const std::string question =
      fmt::format("{}ask: {}[{}] wants to {} {} ({})", line_prefix(*questions_.front().from), printable(event.program),
                  event.pid, name_of(event.op), printable(event.path), event.rule);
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

void WatchSession::answer_from_input() {
  while (!questions_.empty() && !answered_ && input_.find('\n') != std::string::npos) {
    const size_t end = input_.find('\n');
    const auto choice = choice_of(input_.substr(0, end));
    input_.erase(0, end + 1);
    if (!choice) {
      say(fmt::format("answer {}", kChoices));
      continue;
    }
    const Question& question = questions_.front();
    send_message(question.from->client.socket(), control::encode_answer({question.notice.number, *choice}));
    answered_ = true;
  }
}

WatchSession::Followed* WatchSession::stage_with_host_question() {
  const auto asks = [](const Followed& each) { return each.hosts.question() != 0; };
  if (!questions_.empty()) return nullptr;
  // The question that is on the screen stays until it is answered.
  auto found =
      std::ranges::find_if(followed_, [&](const Followed& each) { return &each == shown_host_.first && asks(each); });
  if (found == followed_.end()) found = std::ranges::find_if(followed_, asks);
  return found == followed_.end() ? nullptr : &*found;
}

void WatchSession::ask_about_hosts(bool has_scrolled) {
  for (; Followed* from = stage_with_host_question(); has_scrolled = false) {
    const std::pair<const Followed*, uint64_t> question(from, from->hosts.question());
    const bool is_new = std::exchange(shown_host_, question) != question;
    // What was typed before a question was shown is no answer to it.
    if (is_new && is_interactive_) {
      tcflush(STDIN_FILENO, TCIFLUSH);
      input_.clear();
    }
    if (is_new || (has_scrolled && is_interactive_)) {
      if (!json_) print(line_prefix(*from));
      from->hosts.prompt();
    }
    const size_t end = input_.find('\n');
    const auto allow = end == std::string::npos ? std::nullopt : host_choice_of(input_.substr(0, end));
    // Piped input may hold a line such as "once", which answers a question about a file. It is kept for that question.
    if (end == std::string::npos || (!allow && !is_interactive_)) return;
    input_.erase(0, end + 1);
    allow ? from->hosts.answer(*allow) : say("answer [y]es or [n]o, then Enter");
  }
  shown_host_ = {};
}

}  // namespace stage::cli
