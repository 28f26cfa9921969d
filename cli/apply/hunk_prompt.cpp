#include "cli/apply/hunk_prompt.h"

#include <fmt/core.h>
#include <regex.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>

#include "base/style.h"
#include "base/text.h"
#include "cli/apply/hunk_editor.h"
#include "cli/output.h"
#include "stager/diff/patch.h"

namespace stage::cli {
namespace {

using stager::Answer;

// {0} is the verb, and {1} what is asked about.
constexpr std::array<std::pair<char, std::string_view>, 15> kKeys{{
    {'y', "{0} this {1}"},
    {'n', "do not {0} this {1}"},
    {'q', "quit; do not {0} this {1} or any of the remaining ones"},
    {'a', "{0} this {1} and all later ones in the file"},
    {'d', "do not {0} this {1} or any of the later ones in the file"},
    {'k', "leave it undecided, and see the previous undecided hunk"},
    {'K', "leave it undecided, and see the previous hunk"},
    {'j', "leave it undecided, and see the next undecided hunk"},
    {'J', "leave it undecided, and see the next hunk"},
    {'g', "go to a hunk by its number"},
    {'/', "search for a hunk that matches a regular expression"},
    {'s', "split this hunk into smaller ones"},
    {'e', "edit this hunk, and {0} the result"},
    {'p', "print it again"},
    {'?', "print this help"},
}};

std::string with_commas_between(const std::string& keys) {
  std::string text;
  for (const char key : keys) text.append(text.empty() ? "" : ",") += key;
  return text;
}

std::string heading(const stager::Change& change) {
  if (change.kind == stager::Kind::renamed) {
    return fmt::format("renamed: {} -> {}", printable(change.old_path), printable(change.path));
  }
  std::string text = fmt::format("{}: {}", name_of(change.kind), printable(change.path));
  if (change.kind == stager::Kind::modified && change.present &&
      change.present->attributes.mode != change.attributes.mode) {
    text += fmt::format(" (mode {:o} -> {:o})", change.present->attributes.mode & ALLPERMS,
                        change.attributes.mode & ALLPERMS);
  }
  if (S_ISLNK(change.new_type())) text += " -> " + printable(change.record->target);
  return text;
}

template <typename Items>
size_t undecided_from(const Items& items, size_t start) {
  while (start < items.size() && items[start].chosen) ++start;
  return start;
}

template <typename Items>
size_t undecided_before(const Items& items, size_t end) {
  while (end-- > 0) {
    if (!items[end].chosen) return end;
  }
  return items.size();
}

template <typename Items>
std::string keys_for(const Items& items, size_t at, bool may_edit) {
  std::string keys = "ynqad";
  if (undecided_before(items, at) < items.size()) keys += 'k';
  if (at > 0) keys += 'K';
  if (undecided_from(items, at + 1) < items.size()) keys += 'j';
  if (at + 1 < items.size()) keys += 'J';
  if (items.size() > 1) keys += "g/";
  if (stager::split_hunk(items[at].hunk).size() > 1) keys += 's';
  return keys + (may_edit ? "ep?" : "p?");
}

}  // namespace

Answer HunkPrompt::operator()(const stager::Question& question) {
  if (has_quit_) return {};
  print(styled(Style::bold, heading(question.change), color_) + "\n");
  if (!question.splits) return {ask_whole(question) ? Answer::Choice::yes : Answer::Choice::no};

  std::vector<Item> items;
  for (stager::Hunk& hunk : stager::find_hunks(question.before, question.after)) items.push_back({std::move(hunk)});
  ask_hunks(items);
  std::vector<stager::Hunk> chosen;
  std::vector<stager::Hunk> others;
  std::vector<stager::Hunk> all;
  for (const Item& item : items) {
    (item.chosen.value_or(false) ? chosen : others).push_back(item.hunk);
    all.push_back(item.hunk);
  }
  Answer answer{Answer::Choice::some, apply_hunks(question.before, chosen), apply_hunks(question.before, others),
                apply_hunks(question.before, all)};
  if (answer.with_chosen == question.before) return {Answer::Choice::no};
  if (answer.with_chosen == question.after) return {Answer::Choice::yes};
  return answer;
}

bool HunkPrompt::ask_whole(const stager::Question& question) {
  const std::string keys = "ynqadp?";
  for (char key = 'p';;) {
    if (key == 'p') {
      for (const stager::Hunk& hunk : stager::find_hunks(question.before, question.after)) show(hunk);
    }
    const std::string reply = read_reply(fmt::format("{} this change [{}]? ", verb_, with_commas_between(keys)));
    key = reply.empty() ? 'p' : static_cast<char>(std::tolower(reply[0]));
    has_quit_ = key == 'q';
    if (key == 'y' || key == 'a') return true;
    if (key == 'n' || key == 'd' || key == 'q') return false;
    if (key != 'p') explain(keys, "change");
  }
}

void HunkPrompt::ask_hunks(std::vector<Item>& items) {
  for (size_t at = 0; at < items.size();) {
    show(items[at].hunk);
    const std::string keys = keys_for(items, at, may_edit_);
    std::string reply;
    for (;;) {
      reply = read_reply(
          fmt::format("({}/{}) {} this hunk [{}]? ", at + 1, items.size(), verb_, with_commas_between(keys)));
      if (reply.empty()) continue;
      if (reply[0] != 'J' && reply[0] != 'K') reply[0] = static_cast<char>(std::tolower(reply[0]));
      if (reply[0] != '?' && keys.find(reply[0]) != std::string::npos) break;
      explain(keys, "hunk");
    }
    at = act(reply, items, at);
  }
}

size_t HunkPrompt::act(const std::string& reply, std::vector<Item>& items, size_t at) {
  const auto next_undecided = [&] {
    const size_t next = undecided_from(items, at);
    return next < items.size() ? next : undecided_from(items, 0);
  };
  switch (reply[0]) {
    case 'y':
    case 'n':
      items[at].chosen = reply[0] == 'y';
      return next_undecided();
    case 'a':
    case 'd':
      items[at].chosen.reset();
      for (size_t later = at; later < items.size(); ++later) {
        items[later].chosen = items[later].chosen.value_or(reply[0] == 'a');
      }
      return next_undecided();
    case 'q':
      has_quit_ = true;
      return items.size();
    case 'j':
      return undecided_from(items, at + 1);
    case 'J':
      return at + 1;
    case 'k':
      return undecided_before(items, at);
    case 'K':
      return at - 1;
    case 'g':
      return go_to(reply.substr(1), items, at);
    case '/':
      return search(reply.substr(1), items, at);
    case 'e': {
      auto edited = edit_hunk(items[at].hunk, edited_texts_.emplace_back());
      if (!edited) return at;
      items[at] = {std::move(*edited), true};
      return next_undecided();
    }
    case 's': {
      std::vector<Item> parts;
      for (stager::Hunk& part : stager::split_hunk(items[at].hunk)) parts.push_back({std::move(part)});
      print(fmt::format("Split into {} hunks.\n", parts.size()));
      items.insert(items.erase(items.begin() + static_cast<ptrdiff_t>(at)), parts.begin(), parts.end());
      return at;
    }
    default:
      return at;
  }
}

size_t HunkPrompt::go_to(const std::string& argument, const std::vector<Item>& items, size_t at) {
  std::string number = argument;
  if (number.empty()) {
    for (size_t index = 0; index < items.size(); ++index) {
      const auto& [hunk, chosen] = items[index];
      const char sign = chosen ? (*chosen ? '+' : '-') : ' ';
      print(fmt::format("{}{:3}: line {}, -{} +{}\n", sign, index + 1, hunk.old_start + 1, hunk.count('-'),
                        hunk.count('+')));
    }
    number = read_reply("Go to which hunk? ");
  }
  size_t wanted = 0;
  std::from_chars(number.data() + std::min(number.find_first_not_of(' '), number.size()), number.data() + number.size(),
                  wanted);
  if (wanted >= 1 && wanted <= items.size()) return wanted - 1;
  print(fmt::format("There are hunks 1 to {}.\n", items.size()));
  return at;
}

size_t HunkPrompt::search(const std::string& argument, const std::vector<Item>& items, size_t at) {
  const std::string pattern = argument.empty() ? read_reply("Search for? ") : argument;
  regex_t compiled;
  if (regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB | REG_NEWLINE) != 0) {
    print("That is no regular expression.\n");
    return at;
  }
  const std::unique_ptr<regex_t, decltype(&regfree)> owner(&compiled, &regfree);
  const auto matches = [&](const stager::Line& line) {
    return regexec(&compiled, (line.sign + std::string(line.text)).c_str(), 0, nullptr, 0) == 0;
  };
  for (size_t step = 0; step < items.size(); ++step) {
    const size_t index = (at + step) % items.size();
    if (std::ranges::any_of(items[index].hunk.lines, matches)) return index;
  }
  print("No hunk matches.\n");
  return at;
}

std::string HunkPrompt::read_reply(const std::string& prompt) const {
  print(styled(Style::bold, prompt, color_));
  flush_results();
  std::string reply;
  for (int letter = std::getchar(); letter != '\n'; letter = std::getchar()) {
    if (letter == EOF) {
      print("\n");
      return reply.empty() ? "q" : reply;
    }
    if (letter != '\r') reply += static_cast<char>(letter);
  }
  return reply;
}

void HunkPrompt::show(const stager::Hunk& hunk) const {
  write_hunk(hunk, {.color = color_, .escape = true}, print);
}

void HunkPrompt::explain(const std::string& keys, const char* unit) const {
  for (const auto& [key, meaning] : kKeys) {
    if (keys.find(key) == std::string::npos) continue;
    print(fmt::format("{} - {}\n", key, fmt::format(fmt::runtime(meaning), lower_case(verb_), unit)));
  }
}

}  // namespace stage::cli
