// A hunk as `git diff --word-diff` shows it: the new text, with [-what went-] and {+what came+}.

#include <vector>

#include "base/style.h"
#include "stager/diff/patch.h"

namespace stage::stager {
namespace {

constexpr std::string_view kBlanks = " \t\n\v\f\r";

// Splits a text into words. lines() has one word a line, so that words can be compared by a line diff.
class Words {
 public:
  explicit Words(std::string_view text) : text_(text) {
    for (size_t start = 0; (start = text.find_first_not_of(kBlanks, start)) != std::string_view::npos;) {
      const size_t end = std::min(text.find_first_of(kBlanks, start), text.size());
      places_.emplace_back(start, end);
      lines_.append(text.substr(start, end - start)) += '\n';
      start = end;
    }
  }

  const std::string& lines() const { return lines_; }
  // The text from the start of word `first` to the end of the last of `count` words. If `count` is 0, the empty place
  // just after the word before.
  std::string_view span(size_t first, size_t count) const {
    if (count == 0) return text_.substr(first == 0 ? 0 : places_[first - 1].second, 0);
    return text_.substr(places_[first].first, places_[first + count - 1].second - places_[first].first);
  }

 private:
  std::string_view text_;
  std::vector<std::pair<size_t, size_t>> places_;
  std::string lines_;
};

class WordWriter {
 public:
  WordWriter(const PatchOptions& options, const Sink& sink) : options_(options), sink_(sink) {}

  void take(const Line& line) {
    std::string ended(line.text);
    if (!ended.ends_with('\n')) ended += '\n';
    if (line.sign != ' ') {
      (line.sign == '-' ? removed_ : added_) += ended;
      return;
    }
    flush();
    sink_(options_.shown(ended));
  }

  void flush() {
    if (added_.empty()) {
      write_marked(removed_, '-');
    } else {
      write_changed_words();
    }
    removed_.clear();
    added_.clear();
  }

 private:
  void write_changed_words() const {
    const Words before(removed_);
    const Words after(added_);
    const char* done = added_.data();
    for (const Hunk& hunk : find_hunks(before.lines(), after.lines(), {.context = 0, .slides_to_indents = false})) {
      const std::string_view came = after.span(hunk.new_start, hunk.count('+'));
      sink_(options_.shown({done, came.data()}));
      write_marked(before.span(hunk.old_start, hunk.count('-')), '-');
      write_marked(came, '+');
      done = came.data() + came.size();
    }
    sink_(options_.shown({done, added_.data() + added_.size()}));
  }

  // Writes removed or added text. Each of its lines gets its own pair of brackets.
  void write_marked(std::string_view text, char sign) const {
    while (!text.empty()) {
      const std::string_view line = text.substr(0, text.find('\n'));
      if (!line.empty()) {
        const std::string marked =
            sign == '-' ? "[-" + options_.shown(line) + "-]" : "{+" + options_.shown(line) + "+}";
        sink_(styled(sign == '-' ? Style::red : Style::green, marked, options_.color));
      }
      if (line.size() == text.size()) return;
      sink_("\n");
      text.remove_prefix(line.size() + 1);
    }
  }

  const PatchOptions& options_;
  const Sink& sink_;
  std::string removed_;
  std::string added_;
};

}  // namespace

void write_words(const Hunk& hunk, const PatchOptions& options, const Sink& sink) {
  WordWriter writer(options, sink);
  for (const Line& line : hunk.lines) writer.take(line);
  writer.flush();
}

}  // namespace stage::stager
