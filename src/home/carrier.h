#pragma once

#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "home/sharing.h"
#include "layer/passage.h"

namespace stage::home {

// Moves logins and conversations from the home layer to the real home, after which the view shows the real ones again.
// What it cannot carry stays staged, or is set aside in the state directory, and leaves a note. Thread-safe.
class Carrier {
 public:
  enum class Moment {
    any,    // only what nobody is writing
    saved,  // the agent has shown that the file is whole, by renaming it or by giving up its lock
    last,   // the run is over: databases go too, and what stays is noted
  };

  Carrier(store::Stage stage, layer::Layer& layer);

  // True if one of them is still staged.
  bool carry_logins(const Sharing& sharing, Moment moment);
  void carry_kept(const Sharing& sharing, const std::string& path, Moment moment);
  void carry_all(const Sharing& sharing);
  // For a layer that is about to go: copies what is still staged to the state directory, and drops it.
  void set_aside_all(const Sharing& sharing);

  // The real files and directories that this mount has made. Only those may be deleted from inside.
  void note_made(const layer::Identity& identity);
  bool has_made(const layer::Identity& identity);

 private:
  using Staged = layer::Passage::Staged;

  std::vector<std::string> staged_files(const Sharing& sharing);
  bool carry_login(const Sharing& sharing, const Sharing::Login& login, Moment moment);
  bool offer_login(const Sharing::Login& login, const Staged& staged, const std::string& bytes);
  void carry_file(const Sharing& sharing, const std::string& path, Moment moment);
  bool join_appends(const std::string& path, const Staged& staged, const layer::Version& real);
  void carry_database(const Sharing& sharing, const std::string& member);
  // `files` are the database, then its sidecars. Throws Error if it may not go to the real home.
  void check_database(const Sharing& sharing, const std::vector<std::pair<std::string, Staged>>& files) const;
  bool is_as_taken(const std::string& path, const Staged& staged, const std::optional<layer::Version>& real) const;
  bool write_real(const std::string& path, const Staged& staged, const std::optional<layer::Version>& real);
  std::optional<layer::Version> stat_real(const std::string& target) const;
  std::string set_aside(const std::string& path, const layer::Content& content);
  void note(const std::string& path, const std::string& what) const;

  const store::Stage stage_;
  layer::Passage passage_;
  const Time began_ = Time::now();

  std::mutex mutex_;  // before the layer's; guards the rest
  // What we have put at a path whose record could not be dropped yet, as it was still open.
  StringMap<layer::Version> written_;
  std::set<std::pair<uint64_t, uint64_t>> made_;  // inode numbers and birth times
  std::string aside_;                             // the directory for set_aside, once there is one
};

}  // namespace stage::home
