#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "stager/apply/plan/choose.h"
#include "stager/diff/hunks.h"

namespace stage::cli {

// `-p`: asks about each change on standard input and output, with the keys of `git add -p`. A stager::Chooser.
class HunkPrompt {
 public:
  // `verb` starts each question: "Apply" or "Discard".
  HunkPrompt(std::string verb, bool may_edit, bool color)
      : verb_(std::move(verb)), may_edit_(may_edit), color_(color) {}

  stager::Answer operator()(const stager::Question& question);

 private:
  struct Item {
    stager::Hunk hunk;
    std::optional<bool> chosen;
  };

  bool ask_whole(const stager::Question& question);
  void ask_hunks(std::vector<Item>& items);
  // Returns the hunk to ask about next; items.size() for none.
  size_t act(const std::string& reply, std::vector<Item>& items, size_t at);
  size_t go_to(const std::string& argument, const std::vector<Item>& items, size_t at);
  size_t search(const std::string& argument, const std::vector<Item>& items, size_t at);
  // Prints the prompt and reads a line. The end of the input counts as "q".
  std::string read_reply(const std::string& prompt) const;
  void show(const stager::Hunk& hunk) const;
  void explain(const std::string& keys, const char* unit) const;

  std::string verb_;
  bool may_edit_;
  bool color_;
  bool has_quit_ = false;
  std::list<std::string> edited_texts_;  // what edited hunks point into
};

}  // namespace stage::cli
