#pragma once

#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "home/sharing.h"
#include "layer/passage.h"

namespace stage::home {

// Moves ("carries") logins and conversations from the home layer to the real home, after which the view shows the real
// ones again. A file that cannot be carried stays staged or is set aside in the state directory, with a note for the
// user. Thread-safe.
class Carrier {
 public:
  enum class Moment {
    any,    // during a run: carry only files that nobody is writing
    saved,  // the agent has shown that the file is complete, by renaming it or by releasing its lock
    last,   // the run is over: carry databases too, and leave a note for each file that stays
  };

  Carrier(store::Stage stage, layer::Layer& layer);

  // Returns true if a login is still staged afterwards.
  bool carry_logins(const Sharing& sharing, Moment moment);
  void carry_kept(const Sharing& sharing, const std::string& path, Moment moment);
  void carry_all(const Sharing& sharing);
  // Copies what is still staged to the state directory, and drops it. Call this before the layer is removed.
  void set_aside_all(const Sharing& sharing);

  // These record and test which real files and directories this mount has made. Only those may be deleted from inside.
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
  // `files` has the database and then its -wal, -shm and -journal. Throws Error if it may not go to the real home.
  void check_database(const Sharing& sharing, const std::vector<std::pair<std::string, Staged>>& files) const;
  bool is_as_taken(const std::string& path, const Staged& staged, const std::optional<layer::Version>& real) const;
  bool write_real(const std::string& path, const Staged& staged, const std::optional<layer::Version>& real);
  std::optional<layer::Version> stat_real(const std::string& target) const;
  std::string set_aside(const std::string& path, const layer::Content& content);
  void note(const std::string& path, const std::string& what) const;

  const store::Stage stage_;
  layer::Passage passage_;
  const Time began_ = Time::now();

  std::mutex mutex_;  // guards the rest; taken before the layer's mutex
  // The real files that we have written while their staged copy was still open, and so could not be dropped yet.
  StringMap<layer::Version> written_;
  std::set<std::pair<uint64_t, uint64_t>> made_;  // the inode numbers and birth times of what this mount has made
  std::string aside_;                             // the directory that set_aside() uses, once it has made one
};

}  // namespace stage::home
