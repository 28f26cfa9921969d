#include "cli/review/status_text.h"

#include <fmt/core.h>

#include <array>

#include "base/style.h"
#include "base/text.h"
#include "stager/review/change_rows.h"

namespace stage::cli {
namespace {

using stager::Change;
using stager::ChangeRow;
using stager::Kind;

constexpr size_t kMostChanges = 30;
constexpr size_t kMostIgnored = 6;
constexpr size_t kMostFlagged = 8;

std::string label_of(const Change& change, bool folds_ignored, bool color) {
  return folds_ignored ? styled(Style::dim, fmt::format("{:<8}", "ignored"), color) : kind_label(change.kind, color);
}

// A symlink's target, a change of mode, or a setuid or setgid bit, in brackets. Empty if there is none.
std::string details_of(const Change& change) {
  const auto& before = change.kind == Kind::renamed ? change.old_present : change.present;
  if (S_ISLNK(change.new_type())) return " (symlink to " + printable(change.record->target) + ")";
  if (change.record == nullptr || change.kind == Kind::type_changed) return {};
  const uint32_t mode = change.attributes.mode;
  if (before && change.kind != Kind::added && before->attributes.mode != mode) {
    return fmt::format(" (mode {:o} -> {:o})", before->attributes.mode & ~S_IFMT, mode & ~S_IFMT);
  }
  return S_ISREG(mode) && (mode & (S_ISUID | S_ISGID)) != 0 ? fmt::format(" (mode {:o})", mode & ~S_IFMT) : "";
}

std::string line_of(const ChangeRow& row, const ListingOptions& options) {
  if (row.files == 1 && row.last_file != nullptr) return line_of({row.last_file, row.last_file->path}, options);
  const Change& change = *row.change;
  const bool folds_ignored = change.ignored && !options.all;
  const bool is_own = row.path == change.path;
  std::string line = "  " + label_of(change, folds_ignored, options.color) + "  ";
  if (is_own && change.kind == Kind::renamed)
    line += shown_path(change.old_path, change.is_directory(), options.prefix) + " -> ";
  line += shown_path(row.path, !is_own || change.is_directory(), options.prefix);
  if (is_own) line += details_of(change);
  if (row.files > 0) line += fmt::format(" ({})", count_of(row.files, "file"));
  if (change.ignored && options.all) line += " (ignored)";
  return line + "\n";
}

template <typename Item, typename Line>
std::string cut(const std::vector<Item>& items, size_t most, const ListingOptions& options, Line line,
                std::string_view indent = "  ") {
  const size_t shown = options.all || items.size() <= most + 1 ? items.size() : most;
  std::string text;
  for (size_t at = 0; at < shown; ++at) text += line(items[at]);
  if (shown < items.size())
    text += fmt::format("{}... and {} more (--all lists them)\n", indent, with_commas(items.size() - shown));
  return text;
}

std::string list_flagged(const stager::Changes& changes, const ListingOptions& options,
                         const std::function<bool(const Change&)>& is_flagged,
                         const std::function<std::string(const Change&)>& line) {
  std::vector<const Change*> flagged;
  for (const Change& change : changes) {
    if (is_flagged(change)) flagged.push_back(&change);
  }
  return cut(flagged, kMostFlagged, options, [&](const Change* change) { return line(*change); });
}

}  // namespace

std::string shown_path(std::string_view path, bool is_directory, std::string_view prefix) {
  std::string up;
  for (; !is_within(path, prefix); prefix = parent_of(prefix)) up += "../";
  const std::string text = up + printable(relative_to(path, prefix));
  return text.empty() ? "./" : text + (is_directory && !text.ends_with('/') ? "/" : "");
}

std::string kind_label(Kind kind, bool color) {
  constexpr std::array kStyles{Style::green, Style::yellow, Style::red, Style::yellow, Style::cyan};
  const std::string_view name = kind == Kind::type_changed ? "retyped" : name_of(kind);
  return styled(kStyles.at(static_cast<size_t>(kind)), fmt::format("{:<8}", name), color);
}

std::string cut_lines(const std::vector<std::string>& lines, size_t most, const ListingOptions& options,
                      std::string_view indent) {
  const auto as_it_is = [](const std::string& line) { return line; };
  return cut(lines, most, options, as_it_is, indent);
}

std::string list_changes(const stager::Changes& changes, const layer::Workspace& workspace,
                         const ListingOptions& options) {
  const auto line = [&](const ChangeRow& row) { return line_of(row, options); };
  if (options.all) {
    std::string text;
    for (const Change& change : changes) text += line({&change, change.path});
    return text;
  }
  const stager::ChangeRows rows = stager::fold_changes(changes, workspace);
  return cut(rows.wanted, kMostChanges, options, line) + cut(rows.ignored, kMostIgnored, options, line);
}

std::string list_conflicts(const stager::Changes& changes, const ListingOptions& options) {
  return list_flagged(
      changes, options, [](const Change& change) { return !change.conflict.empty(); },
      [&](const Change& change) {
        return fmt::format("  {} {}\n", shown_path(change.path, false, options.prefix), printable(change.conflict));
      });
}

std::string list_guarded(const stager::Changes& changes, const ListingOptions& options) {
  return list_flagged(
      changes, options, [](const Change& change) { return change.guarded; },
      [&](const Change& change) {
        std::string line = line_of({&change, change.path}, options);
        if (!change.guard_reason.empty()) line.insert(line.size() - 1, " (" + printable(change.guard_reason) + ")");
        return line;
      });
}

}  // namespace stage::cli
