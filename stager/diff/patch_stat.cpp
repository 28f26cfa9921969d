#include <fmt/core.h>

#include <algorithm>

#include "base/style.h"
#include "stager/diff/patch.h"
#include "stager/diff/patch_text.h"

namespace stage::stager {
namespace {

constexpr size_t kLineWidth = 80;
constexpr size_t kWidestName = 50;

struct Row {
  std::string name;
  size_t insertions = 0;
  size_t deletions = 0;
  std::string binary;  // for a binary file, the text to show instead of the counts
};

// "src/{old => new}/file".
std::string rename_text(std::string_view from, std::string_view to) {
  if (quoted_name(from) != from || quoted_name(to) != to) return quoted_name(from) + " => " + quoted_name(to);
  const size_t same_start = std::mismatch(from.begin(), from.end(), to.begin(), to.end()).first - from.begin();
  const std::string_view prefix = from.substr(0, from.substr(0, same_start).rfind('/') + 1);
  from.remove_prefix(prefix.size());
  to.remove_prefix(prefix.size());
  const size_t same_end = std::mismatch(from.rbegin(), from.rend(), to.rbegin(), to.rend()).first - from.rbegin();
  const std::string_view suffix = from.substr(std::min(from.find('/', from.size() - same_end), from.size()));
  if (prefix.empty() && suffix.empty()) return fmt::format("{} => {}", from, to);
  from.remove_suffix(suffix.size());
  to.remove_suffix(suffix.size());
  return fmt::format("{}{{{} => {}}}{}", prefix, from, to, suffix);
}

Row measure(const Delta& delta, const HunkOptions& options) {
  Row row{delta.is_rename() ? rename_text(delta.before->path, delta.after->path) : quoted_name(delta.path())};
  if (delta.similarity == 100) return row;
  const auto texts = is_large(delta) ? std::nullopt : read_texts(delta);
  if (!texts || texts->binary) {
    row.binary =
        fmt::format("Bin {} -> {} bytes", delta.before ? delta.before->size : 0, delta.after ? delta.after->size : 0);
    return row;
  }
  for (const Hunk& hunk : find_hunks(texts->before, texts->after, options)) {
    row.insertions += hunk.count('+');
    row.deletions += hunk.count('-');
  }
  return row;
}

std::string totals_of(const std::vector<Row>& rows) {
  size_t insertions = 0;
  size_t deletions = 0;
  for (const Row& row : rows) {
    insertions += row.insertions;
    deletions += row.deletions;
  }
  const auto plural = [](size_t count) { return count == 1 ? "" : "s"; };
  std::string line = fmt::format(" {} file{} changed", rows.size(), plural(rows.size()));
  if (insertions > 0 || deletions == 0) line += fmt::format(", {} insertion{}(+)", insertions, plural(insertions));
  if (deletions > 0 || insertions == 0) line += fmt::format(", {} deletion{}(-)", deletions, plural(deletions));
  return line + "\n";
}

}  // namespace

void write_stat(const Deltas& prepared, const PatchOptions& options, const Sink& sink) {
  if (prepared.empty()) return;
  std::vector<Row> rows;
  size_t name_width = 0;
  size_t count_width = 0;
  size_t most = 1;
  for (const Delta& delta : prepared) {
    const Row& row = rows.emplace_back(measure(delta, options.hunks));
    name_width = std::max(name_width, std::min(row.name.size(), kWidestName));
    most = std::max(most, row.insertions + row.deletions);
    count_width = std::max(count_width, row.binary.empty() ? std::to_string(most).size() : 3);
  }
  const size_t room = std::min(most, kLineWidth - name_width - count_width - 6);
  const auto bar = [&](size_t count, char sign, Style style) {
    return count == 0 ? "" : styled(style, std::string(std::max<size_t>(1, count * room / most), sign), options.color);
  };
  for (const Row& row : rows) {
    const std::string bars = bar(row.insertions, '+', Style::green) + bar(row.deletions, '-', Style::red);
    const std::string count = row.binary.empty() ? std::to_string(row.insertions + row.deletions) : row.binary;
    sink(
        fmt::format(" {:<{}} | {:>{}}{}{}\n", row.name, name_width, count, count_width, bars.empty() ? "" : " ", bars));
  }
  sink(totals_of(rows));
}

void write_name_status(const Deltas& prepared, const Sink& sink) {
  for (const Delta& delta : prepared) {
    std::string status = !delta.before ? "A" : !delta.after ? "D" : "M";
    if (delta.before && delta.after && S_ISLNK(delta.before->mode) != S_ISLNK(delta.after->mode)) status = "T";
    if (delta.is_rename()) status = fmt::format("R{:03}\t{}", delta.similarity, quoted_name(delta.before->path));
    sink(fmt::format("{}\t{}\n", status, quoted_name(delta.path())));
  }
}

void write_names(const Deltas& prepared, const Sink& sink) {
  for (const Delta& delta : prepared) sink(quoted_name(delta.path()) + "\n");
}

}  // namespace stage::stager
