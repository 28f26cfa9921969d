#include "stager/diff/conversion.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/temporary_directory.h"
#include "stager/diff/sha256.h"
#include "stager/git/config.h"

namespace stage::stager {
namespace {

constexpr std::string_view kLfsVersion = "version https://git-lfs.github.com/spec/v1\n";
constexpr size_t kLongestLfsPointer = 1024;

// The paths of the deltas' regular files, each once, relative to the top of the work tree.
std::vector<std::string> paths_of(const Deltas& deltas, const std::string& prefix) {
  std::vector<std::string> paths;
  for (const Delta& delta : deltas) {
    for (const auto* side : {&delta.before, &delta.after}) {
      if (!*side || !S_ISREG((*side)->mode)) continue;
      std::string path = join(prefix, (*side)->path);
      if (paths.empty() || paths.back() != path) paths.push_back(std::move(path));
    }
  }
  return paths;
}

// The pointer that git-lfs's clean filter would give. We do not run git-lfs, since it would store the object, and
// change the repository's config and hooks.
std::string lfs_pointer(const std::string& bytes) {
  if (bytes.empty() || (bytes.size() < kLongestLfsPointer && bytes.starts_with(kLfsVersion))) return bytes;
  return fmt::format("{}oid sha256:{}\nsize {}\n", kLfsVersion, sha256_of(bytes), bytes.size());
}

std::string replace_all(std::string_view text, std::string_view old, std::string_view with) {
  std::string replaced;
  for (size_t at = text.find(old); at != std::string_view::npos; at = text.find(old)) {
    replaced.append(text.substr(0, at)).append(with);
    text.remove_prefix(at + old.size());
  }
  return replaced.append(text);
}

// True if there is no carriage return, and no byte that could make git take the text for binary.
bool is_plain_text(std::string_view bytes) {
  return std::ranges::none_of(
      bytes, [](unsigned char byte) { return (byte < ' ' && byte != '\n' && byte != '\t') || byte == 0x7f; });
}

bool is_crlf_text(std::string_view bytes) {
  const std::string bare = replace_all(bytes, "\r\n", "\n");
  return is_plain_text(bare) && replace_all(bare, "\n", "\r\n") == bytes;
}

}  // namespace

Conversion::Conversion(const std::string& workspace, const Deltas& prepared) {
  const auto tree = find_work_tree(workspace);
  if (!tree) return;
  prefix_ = relative_to(workspace, tree->top);
  const std::vector<std::string> paths = paths_of(prepared, prefix_);
  if (paths.empty()) return;
  settings_.emplace(*tree);
  try {
    const std::vector<GitAttributes> attributes = settings_->attributes(paths);
    for (size_t at = 0; at < paths.size(); ++at)
      rules_.emplace(relative_to(paths[at], prefix_), read_rule(attributes[at]));
  } catch (const Error& error) {
    warnings_.push_back(fmt::format("git apply may refuse any file that git converts: {}", error.what()));
  }
}

Conversion::~Conversion() = default;

Conversion::Rule Conversion::read_rule(GitAttributes attributes) {
  Rule rule;
  std::string commands;
  for (const char* key : {".clean", ".smudge", ".process"}) {
    commands += settings_->config("filter." + attributes["filter"] + key).value_or("");
  }
  if (!commands.empty()) rule.filter = attributes["filter"];
  rule.is_lfs = commands.find("git-lfs") != std::string::npos || commands.find("git lfs") != std::string::npos;
  rule.recoding = (attributes["ident"] == "set" ? "ident " : "") + attributes["working-tree-encoding"];

  const std::string text = attributes.contains("text") ? attributes["text"] : attributes["crlf"];
  const std::string eol = text == "input" && !attributes.contains("eol") ? "lf" : attributes["eol"];
  const std::string automatic = lower_case(settings_->config("core.autocrlf").value_or(""));
  if (text == "unset" || (text.empty() && eol.empty() && !is_true(automatic) && automatic != "input")) return rule;
  rule.reads_crlf = true;
  rule.only_if_text = text == "auto" || (text.empty() && eol.empty());
  const bool by_default = is_true(automatic) || (automatic != "input" && settings_->config("core.eol") == "crlf");
  rule.writes_crlf = eol.empty() ? by_default : eol == "crlf";
  return rule;
}

const Conversion::Rule& Conversion::rule_of(const std::optional<Side>& side) const {
  static const Rule kNone;
  const auto found = side && S_ISREG(side->mode) ? rules_.find(side->path) : rules_.end();
  return found == rules_.end() ? kNone : found->second;
}

bool Conversion::differs_by_name(const Delta& delta) const {
  return rule_of(delta.before) != rule_of(delta.after);
}

// Has git convert the bytes: it stores them as a blob in a temporary directory, and reads that back. The two options
// say which conversions apply in each direction.
std::string Conversion::through_git(const std::string& bytes, const std::string& on_the_way_in,
                                    const std::string& on_the_way_out) {
  if (!objects_) objects_ = std::make_unique<TemporaryDirectory>();
  const Git git = settings_->git().with("GIT_OBJECT_DIRECTORY", real_path(objects_->path()).value_or(objects_->path()));
  const auto run = [&](const Git::Arguments& arguments, std::string_view input) {
    GitResult result = git.try_run(arguments, input);
    // Git goes on without a filter that has failed, unless that is marked as required.
    if (result.status != 0 || result.errors.find("error: ") != std::string::npos) throw Error(result.reason());
    return std::move(result.output);
  };
  std::string id = run({"-c", "core.safecrlf=false", "hash-object", "-w", "--stdin", on_the_way_in}, bytes);
  id.resize(id.find_last_not_of('\n') + 1);
  if (on_the_way_out.empty()) return run({"cat-file", "blob", id}, {});
  return run({"cat-file", "--filters", on_the_way_out, id}, {});
}

// The bytes as `git add` would store them. The usual cases are handled without starting git.
std::string Conversion::as_added(const Side& side, const std::string& bytes) {
  const Rule& rule = rule_of(side);
  if (rule.is_lfs) return lfs_pointer(bytes);
  if (rule.filter.empty() && rule.recoding.empty()) {
    if (!rule.reads_crlf || bytes.find("\r\n") == std::string::npos) return bytes;
    if (rule.only_if_text && looks_binary(bytes)) return bytes;
    if (is_crlf_text(bytes)) return replace_all(bytes, "\r\n", "\n");
  }
  return through_git(bytes, "--path=" + join(prefix_, side.path), "");
}

std::string Conversion::as_checked_out(const Side& side, const std::string& bytes) {
  const Rule& rule = rule_of(side);
  // git-lfs passes on whatever is not a pointer.
  if ((rule.filter.empty() || rule.is_lfs) && rule.recoding.empty()) {
    if (!rule.writes_crlf || (rule.only_if_text && looks_binary(bytes))) return bytes;
    if (is_plain_text(bytes)) return replace_all(bytes, "\n", "\r\n");
  }
  if (rule.is_lfs) throw Error("git-lfs is combined with another conversion");
  return through_git(bytes, "--no-filters", "--path=" + join(prefix_, side.path));
}

// Replaces the texts with those from which `git apply` will write exactly the staged bytes. False if there are none;
// the texts are then those of `git diff`.
bool Conversion::choose_texts(const Delta& delta, Texts& texts) {
  std::string before = delta.before ? as_added(*delta.before, texts.before) : "";
  // A pointer would name an object that only the stage has, so the patch must carry the file itself.
  const bool is_lfs = rule_of(delta.after).is_lfs;
  std::string after = delta.after && !is_lfs ? as_added(*delta.after, texts.after) : texts.after;
  // If git sees no change, as when only the line ends differ, it writes nothing.
  const bool is_unseen = delta.before && before == after && !delta.is_rename() && texts.before != texts.after;
  bool is_exact = !delta.after || (!is_unseen && as_checked_out(*delta.after, after) == texts.after);
  if (!is_exact && as_checked_out(*delta.after, texts.after) == texts.after) {
    after = texts.after;
    // Git leaves the line ends of a file alone if the patch's old lines end in CRLF.
    const Rule& rule = rule_of(delta.before);
    if (rule.filter.empty() && rule.recoding.empty() && !texts.binary && is_crlf_text(texts.before))
      before = texts.before;
    is_exact = !is_unseen || before != after;
  }
  // Hunks with CRLF in their old lines would keep git from converting what it reads.
  const Rule& old_rule = rule_of(delta.before);
  const bool keeps_crlf = old_rule.reads_crlf && before != texts.before && before.find("\r\n") != std::string::npos;
  const bool is_binary = is_large(delta) || looks_binary(before) || looks_binary(after) || keeps_crlf;
  texts = {std::move(before), std::move(after), is_binary};
  return is_exact;
}

void Conversion::convert(const Delta& delta, Texts& texts) {
  if (rule_of(delta.before) == Rule() && rule_of(delta.after) == Rule()) return;
  const std::string name = printable(delta.path());
  try {
    if (choose_texts(delta, texts)) return;
    const Rule& rule = rule_of(delta.after);
    const std::string cause = !rule.filter.empty()     ? fmt::format("the filter '{}'", printable(rule.filter))
                              : !rule.recoding.empty() ? "its attributes"
                                                       : "git's conversion of line ends";
    warnings_.push_back(
        fmt::format("git apply will leave {} with other bytes than the stage has, because of {}", name, cause));
  } catch (const Error& error) {
    warnings_.push_back(
        fmt::format("git apply may refuse {}, since its filter or conversion failed: {}", name, error.what()));
  }
}

std::vector<std::string> filtered_paths(const std::string& workspace, const Deltas& prepared) {
  const auto tree = find_work_tree(workspace);
  if (!tree) return {};
  const std::string prefix(relative_to(workspace, tree->top));
  const std::vector<std::string> paths = paths_of(prepared, prefix);
  const GitSettings settings(*tree);
  if (!settings.mentions(paths, {"filter=", "working-tree-encoding="})) return {};
  const std::vector<GitAttributes> attributes = settings.attributes(paths);
  std::vector<std::string> filtered;
  for (size_t at = 0; at < paths.size(); ++at) {
    const auto has = [&](std::string_view name) {
      const auto found = attributes[at].find(name);
      return found != attributes[at].end() && found->second != "unset";
    };
    if (has("filter") || has("working-tree-encoding")) filtered.emplace_back(relative_to(paths[at], prefix));
  }
  return filtered;
}

}  // namespace stage::stager
