#include "stager/git/view/packed_refs.h"

#include <algorithm>

namespace stage::stager {
namespace {

using Value = std::optional<std::string>;

// A parsed packed-refs file. It keeps its entries sorted by name, as git requires.
class PackedFile {
 public:
  explicit PackedFile(const std::optional<std::string>& bytes) {
    const std::string text = bytes.value_or("");
    std::string* last = &header_;
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
      rest.remove_prefix(line.size());
      // A line that starts with "^" belongs to the tag above it. Names such as refs/../x are skipped, since a staged
      // file is untrusted and its names are used as paths.
      const size_t space = line.find(" refs/");
      if (space != std::string_view::npos && line.ends_with('\n')) {
        const std::string name(line.substr(space + 1, line.size() - space - 2));
        if (normalize("/" + name).substr(1) != name || name.find('\0') != std::string::npos) continue;
        last = &entries_[name];
      }
      *last += line;
    }
  }

  const std::map<std::string, std::string>& entries() const { return entries_; }

  // Returns a ref's value as its loose file would hold it, with the newline.
  Value value(const std::string& name) const {
    const auto found = entries_.find(name);
    return found == entries_.end() ? Value() : found->second.substr(0, found->second.find(' ')) + "\n";
  }

  void take(const std::string& name, const PackedFile& from) {
    entries_.erase(name);
    if (const auto found = from.entries_.find(name); found != from.entries_.end()) entries_.insert(*found);
  }

  void set(const std::string& name, const std::string& value) {
    if (this->value(name) != value) entries_[name] = value.substr(0, value.find('\n')) + " " + name + "\n";
  }

  std::string bytes() const {
    std::string bytes = header_;
    for (const auto& [name, lines] : entries_) bytes += lines;
    return bytes;
  }

 private:
  std::string header_;
  std::map<std::string, std::string> entries_;
};

}  // namespace

// One merge. The new packed-refs is the user's, but with the stage's values for the refs that the stage changed. Its
// base is the user's with the old values of those refs, so that an apply still sees which side moved each.
class PackedRefsMerge::Merge {
 public:
  Merge(MountedGitFiles& files, const std::string& repository, const Inputs& inputs)
      : files_(files),
        repository_(repository),
        inputs_(inputs),
        path_(join(repository, "packed-refs")),
        is_staged_(files.is_staged(path_)),
        now_(files.workspace()),
        users_bytes_(now_.read(path_)),
        staged_bytes_(is_staged_ ? files.in_view(path_) : std::nullopt),
        base_bytes_(is_staged_ ? files.in_base(path_) : std::nullopt),
        users_(users_bytes_),
        staged_(staged_bytes_),
        base_(base_bytes_),
        merged_(users_),
        merged_base_(users_) {}

  void decide(PathSet& masks) {
    PathSet names = inputs_.deleted;
    names.insert(inputs_.held.begin(), inputs_.held.end());
    for (const auto& [one, other] : {std::pair(&staged_, &base_), std::pair(&base_, &staged_)}) {
      for (const auto& [name, lines] : one->entries()) {
        if (one->value(name) != other->value(name)) names.insert(name);
      }
    }
    for (const std::string& path :
         is_staged_ ? files_.staged_files(join(repository_, "refs")) : std::vector<std::string>())
      names.emplace(relative_to(path, repository_));
    names.insert(inputs_.unpacked.begin(), inputs_.unpacked.end());
    for (const std::string& name : names) decide_ref(name, masks);
  }

  // Valid after commit(). See PackedRefsMerge::unpacked_.
  const PathSet& unpacked() const { return unpacked_; }

  bool commit() {
    // Until the user changes a ref, the view keeps the files exactly as the agent's git wrote them.
    const bool user_was_active = users_bytes_ != base_bytes_ || std::ranges::any_of(inputs_.deleted, [&](auto& name) {
                                   return files_.is_outdated(join(repository_, name));
                                 });
    if (is_staged_ && !user_was_active && !has_stale_value_ && staged_bytes_ != base_bytes_) {
      unpacked_.clear();
      return false;
    }
    // Bring the loose files back before packed-refs changes. Otherwise such a ref would show the user's older packed
    // value for a moment.
    files_.holder().undelete(repository_, given_back_);

    const std::string users = users_.bytes();
    const std::string merged = merged_.bytes();
    const std::string base = merged_base_.bytes();
    if (merged == users && base == users && !holds_packed_value_) {
      files_.holder().release({path_});
      return is_staged_ || !given_back_.empty();
    }
    if (merged == staged_bytes_ && base == base_bytes_) return !given_back_.empty();
    layer::Holder::Copy copy =
        base == users_bytes_ ? now_.file(path_)->copy() : made_up_file(files_.workspace(), path_, base).copy();
    if (merged != base) copy.base_bytes = std::exchange(copy.bytes, merged);
    files_.holder().hold({copy}, {});
    return true;
  }

 private:
  void decide_ref(const std::string& name, PathSet& masks) {
    const std::string loose = join(repository_, name);
    const auto claim = files_.base(loose);
    if (files_.record(loose)) {
      // The stage has a loose file, which overrides packed-refs. If it has no claim, the ref's base is its packed
      // value, so that must be preserved.
      if (!claim && is_staged_) keep_staged(name);
      // After `git commit; git pack-refs --all; git reset --hard HEAD~`, the loose file is no change and will follow
      // the workspace. The packed value must go first, or it would then count as the stage's.
      has_stale_value_ |= claim && staged_.value(name) != base_.value(name) && !files_.is_changed(loose);
      return;
    }
    const Value staged = staged_.value(name);
    const Value base = claim ? files_.in_base(loose) : base_.value(name);
    const Value users_loose = files_.in_workspace(loose);
    const bool is_as_before =
        claim ? staged && (staged == base || claim->digest == digest_of(*staged)) : staged == base;
    const bool is_held = inputs_.held.contains(name);
    if (!is_held && (is_as_before || staged == (users_loose ? users_loose : users_.value(name)))) {
      if (claim) given_back_.push_back(loose);
      if (staged && users_loose && (claim || inputs_.unpacked.contains(name))) keep_packed(name, *users_loose);
      return;
    }
    keep_staged(name);
    // The user has packed the ref, so the claim on the loose file will go. Save the old value in the base of
    // packed-refs.
    if (claim && base && !users_loose && !base->starts_with("ref:")) merged_base_.set(name, *base);
    holds_packed_value_ = holds_packed_value_ || staged;
    masks.insert(loose);
  }

  // Gives a ref whose loose file comes back the same value in packed-refs. See PackedRefsMerge::unpacked_.
  void keep_packed(const std::string& name, const std::string& value) {
    if (value.starts_with("ref:") || !value.ends_with('\n')) return;
    unpacked_.insert(name);
    for (PackedFile* file : {&merged_, &merged_base_}) {
      file->take(name, staged_);  // That has the peeled value of a tag.
      file->set(name, value);
    }
  }

  void keep_staged(const std::string& name) {
    merged_.take(name, staged_);
    // If the loose file has a claim, that records the base already.
    if (!files_.base(join(repository_, name))) merged_base_.take(name, base_);
  }

  MountedGitFiles& files_;
  const std::string& repository_;
  const Inputs& inputs_;
  const std::string path_;
  const bool is_staged_;
  Moment now_;
  const Value users_bytes_, staged_bytes_, base_bytes_;
  const PackedFile users_, staged_, base_;
  PackedFile merged_, merged_base_;
  std::vector<std::string> given_back_;  // loose refs whose deletion by the stage is to be undone
  PathSet unpacked_;
  bool holds_packed_value_ = false;
  bool has_stale_value_ = false;
};

PackedRefsMerge::Inputs PackedRefsMerge::gather(const PathSet& held) {
  const std::string packed = join(repository_, "packed-refs");
  Inputs inputs{.packed = files_.record(packed), .held = held};
  files_.holder().inspect([&](const layer::State& state) {
    visit_claims(state, join(repository_, "refs"), [&](const std::string& path, const layer::Base& base) {
      if (S_ISREG(base.version.attributes.mode) && !path.ends_with(".lock") && state.find(path) == nullptr)
        inputs.deleted.emplace(relative_to(path, repository_));
    });
    std::erase_if(inputs.held, [&](const std::string& name) { return state.find(join(repository_, name)) != nullptr; });
  });
  is_needed_ = files_.is_staged(packed) || !inputs.deleted.empty() || !inputs.held.empty();
  if (is_needed_) {
    inputs.users_packed = files_.workspace().stat(packed);
    inputs.last_use = files_.last_use(repository_);
  }
  return inputs;
}

void PackedRefsMerge::forget() {
  masks_.clear();
  unpacked_.clear();
  is_needed_ = false;
  last_inputs_.reset();
}

bool PackedRefsMerge::run(const PathSet& held, bool is_git_reading) {
  constexpr int64_t kBetweenStepsNs = 200'000'000;
  Inputs inputs = gather(held);
  if (is_git_reading || monotonic_ns() - unpacked_at_ns_ < kBetweenStepsNs) inputs.unpacked = unpacked_;
  if (inputs == last_inputs_) return false;
  PathSet masks;
  PathSet unpacked;
  bool shows_more = false;
  if (is_needed_) {
    Merge merge(files_, repository_, inputs);
    merge.decide(masks);
    shows_more = merge.commit();
    unpacked = merge.unpacked();
  }
  if (!std::ranges::includes(unpacked_, unpacked)) unpacked_at_ns_ = monotonic_ns();
  unpacked_ = std::move(unpacked);
  masks_ = std::move(masks);
  // Skip the next merge on equal inputs only if the user's last change is older than a clock tick. A second change
  // within the same tick would not show in the file times.
  constexpr int64_t kTickMs = 50;
  const bool is_settled = Time::now().unix_ms() - inputs.last_use.unix_ms() > kTickMs;
  last_inputs_ = is_settled && unpacked_.empty() ? std::optional(std::move(inputs)) : std::nullopt;
  return shows_more;
}

}  // namespace stage::stager
