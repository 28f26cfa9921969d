#include "data/ignore_tree.h"
#include "stager/pin/walks.h"

namespace stage::stager {
namespace {

class PresentWalk {
 public:
  PresentWalk(RealFiles& files, GitCopies& copies) : files_(files), draft_(files.draft()), copies_(copies) {}

  PinnedCheckouts run() {
    for (pending_.emplace_back("", nullptr); !pending_.empty();) {
      const auto [directory, checkout] = std::move(pending_.back());
      pending_.pop_back();
      visit(directory, checkout);
    }
    return std::move(checkouts_);
  }

 private:
  // `checkout` is null outside a work tree, where nothing is ignored.
  void visit(const std::string& directory, PinnedCheckout* checkout) {
    files_.add_directory(directory);
    const bool may_be_top = files_.stat(join(directory, ".git")).has_value();
    if (auto own = may_be_top ? PinnedCheckout::open(files_, copies_, directory, "") : nullptr) {
      checkout = checkouts_.emplace_back(std::move(own)).get();
    }
    const std::string top = checkout != nullptr ? checkout->in_workspace("") : "";
    const auto rules = checkout != nullptr ? files_.read(join(directory, ".gitignore")) : std::nullopt;
    if (checkout != nullptr && (rules || directory == top)) {
      ignored_.add(
          draft_.info().rules.emplace_back(checkout->ignore_rules(relative_to(directory, top), rules.value_or(""))));
    }

    for (const DirectoryEntry& listed : files_.list(directory)) {
      const std::string path = join(directory, listed.name);
      if (copies_.covers(path)) continue;
      const TreeItem* item = checkout != nullptr ? checkout->item_at(relative_to(path, top)) : nullptr;
      auto entry = item != nullptr && !item->is_submodule() ? checkout->pin_if_clean(*item) : std::nullopt;
      const auto version = entry ? entry->version : files_.stat(path);
      if (!version) continue;
      const bool is_directory = S_ISDIR(version->attributes.mode);
      const bool is_tracked = item != nullptr || (checkout != nullptr && checkout->tracks(relative_to(path, top)));
      if (!is_tracked && ignored_.ignores(path, is_directory)) continue;
      if (is_directory) pending_.emplace_back(path, checkout);
      if (!is_directory && !entry) entry = files_.copy(path, *version);
      if (entry) draft_.put(path, std::move(*entry));
    }
  }

  RealFiles& files_;
  BaseDraft& draft_;
  GitCopies& copies_;
  layer::IgnoreTree ignored_;
  std::vector<std::pair<std::string, PinnedCheckout*>> pending_;
  PinnedCheckouts checkouts_;
};

}  // namespace

PinnedCheckouts add_present(RealFiles& files, GitCopies& copies) {
  return PresentWalk(files, copies).run();
}

}  // namespace stage::stager
