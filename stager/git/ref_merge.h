#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "stager/git/checkouts.h"

namespace stage::stager {

// Decides what each ref and each checkout of a repository will be after an apply.
//  - A ref gets the value of the side that moved it. If both did, the user's value stays, and the stage's is "set
//    aside": it is written under refs/stage/STAGE/, so that no commit is lost.
//  - A checkout's HEAD, branch and index all come from one side. That is the stage, unless the user has changed any of
//    them or the stage did not work in that checkout.
class RefMerge {
 public:
  struct Fate {
    const Checkout* checkout = nullptr;
    bool stays = false;    // true if the checkout stays as the user has it
    bool clashes = false;  // true if it stays although the stage worked in it and changed it
    bool user_switched = false;
    CheckoutHead before;
    CheckoutHead staged;
    CheckoutHead after;
  };
  struct Aside {
    std::string ref;  // the ref that cannot move, or a detached HEAD
    std::string at;
    std::string commit;
  };
  struct Input {
    std::string stage_name;
    std::vector<std::string> refs;             // the refs that the stage may have moved
    std::set<std::string> unwritable;          // those of `refs` that have something in the way of their file
    std::vector<const Checkout*> worked_in;    // checkouts of the workspace that remain, and that the stage worked in
    std::vector<const Checkout*> not_touched;  // the other checkouts of the workspace that remain
    // Checkouts that the stage added and committed in, but that cannot be applied.
    std::vector<const Checkout*> abandoned;
    std::set<std::string> unfit;  // the checkouts whose staged commits or index must not become the user's
  };

  // Throws Error, with the exit code of a conflict, if other refs block the name under which one has to be set aside.
  RefMerge(Refs& refs, const Input& input);

  const std::map<std::string, Ref>& compared() const { return compared_; }
  // True if the ref keeps the user's value although the stage has moved it.
  bool is_kept(const std::string& name) const { return kept_.contains(name); }
  RefValue wanted(const std::string& name) const;

  const std::vector<Fate>& fates() const { return fates_; }
  // Returns what happens to a checkout, or null if the apply adds or removes it.
  const Fate* fate_of(std::string_view checkout) const;
  const std::vector<Aside>& asides() const { return asides_; }
  // Returns the refs to create under refs/stage/: one for each of asides(), and one with a suffix for each value that
  // an earlier apply had set aside under the same name.
  const std::vector<RefStacks::Addition>& additions() const { return additions_; }

 private:
  Ref ref(const std::string& name) const;
  Fate start_fate(const Checkout& checkout) const;
  bool both_logged_moves(const Fate& fate) const;
  bool would_leave_users_commit(const Fate& fate) const;
  bool stage_changed(const Fate& fate) const;
  bool must_stay(const Fate& fate) const;
  void keep(Fate& fate);
  bool has_room(const std::string& name) const;
  void set_aside(const std::string& name, const std::string& shown, const Ref& ref);

  Refs& refs_;
  std::string stage_name_;
  std::map<std::string, Ref> compared_;
  std::set<std::string> kept_;
  std::set<std::string> in_use_;  // the branches of the checkouts that stay
  std::vector<Fate> fates_;
  std::vector<Aside> asides_;
  std::vector<RefStacks::Addition> additions_;
};

}  // namespace stage::stager
