#include "stager/diff/hunks.h"

#include <algorithm>

#include "stager/git/libgit2.h"

namespace stage::stager {
namespace {

// Hands out the lines of a text, front to back.
class LineCursor {
 public:
  explicit LineCursor(std::string_view text) : rest_(text) {}

  // Takes the remaining lines before line `number`, counted from 0.
  std::string_view take_until(size_t number) {
    size_t size = 0;
    for (; next_ < number && size < rest_.size(); ++next_) {
      size = std::min(rest_.find('\n', size), rest_.size() - 1) + 1;
    }
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  std::string_view take_line(size_t number) {
    take_until(number);
    return take_until(number + 1);
  }
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
  size_t next_ = 0;
};

// Converts the start in an "@@" line, which counts from 1, except that an empty range gives the line before it.
size_t lines_before(int start, int count) {
  return count == 0 ? start : start - 1;
}

std::string heading_of(const git_diff_hunk& hunk) {
  std::string_view header(hunk.header, hunk.header_len);
  if (header.ends_with('\n')) header.remove_suffix(1);
  const size_t end = header.find("@@ ", 2);
  return std::string(end == std::string_view::npos ? "" : header.substr(end + 3));
}

Hunk read_hunk(git_patch* patch, size_t index, LineCursor& before, LineCursor& after) {
  const git_diff_hunk* raw = nullptr;
  size_t count = 0;
  check_git(git().patch_get_hunk(&raw, &count, patch, index), "compare two texts");
  Hunk hunk{lines_before(raw->old_start, raw->old_lines), lines_before(raw->new_start, raw->new_lines),
            heading_of(*raw)};
  for (size_t at = 0; at < count; ++at) {
    const git_diff_line* line = nullptr;
    check_git(git().patch_get_line_in_hunk(&line, patch, index, at), "compare two texts");
    // Where white space is ignored the two sides of a context line may differ, and git shows the new one.
    if (line->origin == GIT_DIFF_LINE_ADDITION || line->origin == GIT_DIFF_LINE_CONTEXT) {
      hunk.lines.push_back({line->origin, after.take_line(line->new_lineno - 1)});
    } else if (line->origin == GIT_DIFF_LINE_DELETION) {
      hunk.lines.push_back({line->origin, before.take_line(line->old_lineno - 1)});
    }
  }
  return hunk;
}

}  // namespace

size_t Hunk::count(char sign) const {
  return std::count_if(lines.begin(), lines.end(), [&](const Line& line) { return line.sign == sign; });
}

std::vector<Hunk> find_hunks(std::string_view before, std::string_view after, const HunkOptions& options) {
  if (before == after) return {};
  git_diff_options for_libgit2 = GIT_DIFF_OPTIONS_INIT;
  for_libgit2.flags = GIT_DIFF_FORCE_TEXT;
  if (options.slides_to_indents) for_libgit2.flags |= GIT_DIFF_INDENT_HEURISTIC;
  if (options.ignores_white_space) for_libgit2.flags |= GIT_DIFF_IGNORE_WHITESPACE;
  for_libgit2.context_lines = options.context;
  GitPatch patch;
  check_git(git().patch_from_buffers(out(patch), before.data(), before.size(), nullptr, after.data(), after.size(),
                                     nullptr, &for_libgit2),
            "compare two texts");
  LineCursor old_lines(before);
  LineCursor new_lines(after);
  std::vector<Hunk> hunks(git().patch_num_hunks(patch.get()));
  for (size_t at = 0; at < hunks.size(); ++at) hunks[at] = read_hunk(patch.get(), at, old_lines, new_lines);
  return hunks;
}

std::vector<Hunk> split_hunk(const Hunk& hunk) {
  const auto is_context = [](const Line& line) { return line.sign == ' '; };
  const auto end = hunk.lines.end();
  std::vector<Hunk> parts;
  Hunk part{hunk.old_start, hunk.new_start, hunk.heading};
  for (auto start = hunk.lines.begin();;) {
    const auto run = std::find_if_not(start, end, is_context);
    if (run == end) return parts;
    const auto context = std::find_if(run, end, is_context);
    part.lines.assign(start, std::find_if_not(context, end, is_context));
    parts.push_back(part);
    part.old_start += run - start + part.count('-');
    part.new_start += run - start + part.count('+');
    start = context;
  }
}

std::string apply_hunks(std::string_view before, const std::vector<Hunk>& hunks) {
  std::string result;
  LineCursor old_lines(before);
  for (const Hunk& hunk : hunks) {
    size_t number = hunk.old_start;
    for (const Line& line : hunk.lines) {
      if (line.sign != ' ') result += old_lines.take_until(number);
      if (line.sign == '-') old_lines.take_line(number);
      if (line.sign == '+') {
        result += line.text;
      } else {
        ++number;
      }
    }
  }
  return result.append(old_lines.rest());
}

}  // namespace stage::stager
