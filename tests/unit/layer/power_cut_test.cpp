// A random workload runs on a Layer over an UnreliableDisk. At each sync, and between operations, the test saves a
// state that a power cut could leave. Afterwards it reads each state, which must hold all that had been synced by then.
// STAGE_CRASH_STATES sets how many states to check, and STAGE_CRASH_SEED the first seed.

#include <doctest/doctest.h>
#include <linux/falloc.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "data/linked_origin.h"
#include "layer/layer.h"
#include "layer/snapshot.h"
#include "stager/history/sweep.h"
#include "unreliable_disk.h"

namespace stage::layer {
namespace {

using Files = UnreliableDisk::Files;
using Identities = std::map<std::string, unsigned>;  // which file has each name

struct NoKernel : CacheListener {
  void name_changed(const Node& /*directory*/, Name /*name*/) override {}
  void node_changed(const Node& /*node*/, bool /*content*/) override {}
};

// Silences stderr, since most recoveries warn of a torn tail.
class NoWarnings {
 public:
  NoWarnings() { dup2(open_at(AT_FDCWD, "/dev/null", O_WRONLY).get(), STDERR_FILENO); }
  NoWarnings(const NoWarnings&) = delete;
  ~NoWarnings() { dup2(standard_error_.get(), STDERR_FILENO); }

 private:
  Fd standard_error_{dup(STDERR_FILENO)};
};

// Lowers the size limit for copied origins, so that the workspace's file "c" is linked and not copied.
class SmallOrigins {
 public:
  SmallOrigins() { set_largest_copied_origin(kSmallFile); }
  SmallOrigins(const SmallOrigins&) = delete;
  ~SmallOrigins() { set_largest_copied_origin(usual_); }

 private:
  uint64_t usual_ = largest_copied_origin();
};

unsigned setting(const char* name, unsigned otherwise) {
  const auto value = environment_variable(name);
  return value ? std::stoul(*value) : otherwise;
}

void write_files(const std::string& directory, const Files& files) {
  make_directories(directory);
  for (const auto& [path, bytes] : files) {
    make_directories(std::string(parent_of(join(directory, path))));
    replace_file(join(directory, path), bytes, false);
  }
}

// Works on the files in a flat directory of a layer, with the calls that the kernel would make.
class Client {
 public:
  explicit Client(const store::Stage& stage) : layer_(stage, store::Volume::workspace, nullptr, kernel_) {}

  Layer& layer() { return layer_; }
  Node& node(const std::string& name) { return *layer_.lookup(layer_.root(), Name(name)).node; }
  // Opens the file for writing. It stays open until close().
  Node& writable(const std::string& name) {
    Node& file = node(name);
    if (!open_.contains(&file)) open_[&file] = layer_.open(file, {.reads = true, .writes = true});
    return file;
  }
  void close() {
    for (const auto& [file, opened] : std::exchange(open_, {})) layer_.close_file(*file, opened);
  }
  Files files() {
    Files found;
    for (const std::string& name : layer_.names_in(layer_.root())) {
      if (layer_.lookup(layer_.root(), Name(name)).node == nullptr)
        continue;  // A listing may hold names that are gone.
      Node& file = node(name);
      std::string& bytes = found[name] = std::string(layer_.stat(file).attributes.size, '\0');
      bytes.resize(layer_.read(file).content.read(bytes, 0));
    }
    return found;
  }

 private:
  NoKernel kernel_;
  Layer layer_;
  std::map<Node*, Opened> open_;
};

struct Cut {
  Files left;
  size_t promised = 0;  // no file may be older than in this version of the tree
  size_t latest = 0;
  uint32_t promised_mark = 0;
};

class Story {
 public:
  Story(unsigned seed, unsigned failing_sync)
      : random_(seed), cut_random_(seed), stage_(top_ + "/workspace", "default", top_ + "/home") {
    trees_.push_back({{"a", noise(300)}, {"b", noise(40'000)}, {"c", noise(140'000)}});
    for (const auto& [name, bytes] : trees_.back()) identities_.back()[name] = ++last_identity_;
    write_files(stage_.workspace(), trees_.back());
    stage_.create();
    disk_.emplace(stage_.home());
    disk_->failing_sync = failing_sync;
    disk_->before_sync = [this] { cut(); };
  }
  Story(const Story&) = delete;
  ~Story() {
    client_.reset();
    disk_.reset();
    remove_tree(top_);
  }

  // Runs the workload, and returns the number of syncs that it made.
  unsigned play(int operations) {
    for (int count = 0; count < operations; ++count) {
      if (client_) {
        random_() % 3 == 0 ? keep_house() : change();
      } else {
        restart();
      }
      cut();
    }
    if (client_) stop();
    client_.reset();
    cut();
    const unsigned syncs = disk_->syncs();
    disk_.reset();
    return syncs;
  }

  // Checks the last states, up to `most`, and returns how many.
  size_t check(size_t most = SIZE_MAX) {
    most = std::min(most, cuts_.size());
    for (size_t index = cuts_.size() - most; index < cuts_.size(); ++index) {
      CAPTURE(index);
      const store::Stage stage(stage_.workspace(), "default", top_ + "/after");
      write_files(stage.home(), cuts_[index].left);
      if (!stage.exists()) stage.create();
      check_cut(cuts_[index], stage);
      remove_tree(stage.home());
    }
    return most;
  }

 private:
  std::string noise(size_t size) {
    std::string bytes(size, '\0');
    const auto start = static_cast<unsigned>(random_());
    for (size_t at = 0; at < size; at += 61) bytes[at] = static_cast<char>((start + at * 7) % 255 + 1);
    return bytes;
  }
  std::string any_name() { return std::string("abcde").substr(random_() % 5, 1); }
  size_t any_size() { return 1 + random_() % std::array<size_t, 4>{20, 600, 5000, 50'000}.at(random_() % 4); }

  void cut() {
    const std::lock_guard lock(disk_->mutex);
    cuts_.push_back({disk_->after_power_cut(cut_random_), promised_, trees_.size() - 1, promised_mark_});
  }

  // Starts the next version of the tree. Call it before the operation, since a cut during the operation may show its
  // result.
  Files& next_tree() {
    const std::lock_guard lock(disk_->mutex);
    identities_.emplace_back(Identities(identities_.back()));
    return trees_.emplace_back(Files(trees_.back()));
  }

  void change() {
    Layer& layer = client_->layer();
    const std::string name = any_name();
    const std::string other = any_name();
    const unsigned kind = random_() % 12;
    Files& tree = next_tree();
    if (!tree.contains(name)) {
      tree[name];
      identities_.back()[name] = ++last_identity_;
      layer.make(layer.root(), Name(name), {.mode = S_IFREG | 0644, .uid = geteuid(), .gid = getegid()});
    } else if (kind == 0) {
      tree.erase(name);
      identities_.back().erase(name);
      layer.unlink(layer.root(), Name(name));
    } else if (kind == 1 && name != other) {
      tree[other] = tree.extract(name).mapped();
      identities_.back()[other] = identities_.back().extract(name).mapped();
      layer.rename({layer.root(), Name(name)}, {layer.root(), Name(other)}, RenameMode::replace);
    } else {
      change_bytes(kind, name, tree[name]);
    }
    if (random_() % 3 == 0) client_->close();
  }

  void change_bytes(unsigned kind, const std::string& name, std::string& bytes) {
    Layer& layer = client_->layer();
    const size_t at = kind >= 8 ? bytes.size() : random_() % (bytes.size() + 2000);
    if (kind == 2 || kind == 3) {
      bytes.resize(kind == 2 ? 0 : at);
      layer.change_attributes(client_->node(name), {.size = bytes.size()});
    } else if (kind == 4) {
      const size_t length = any_size();
      for (size_t index = at; index < std::min(bytes.size(), at + length); ++index) bytes[index] = '\0';
      layer.allocate(client_->writable(name), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, at, length, false);
    } else {
      const std::string more = noise(any_size());
      bytes.resize(std::max(bytes.size(), at + more.size()));
      bytes.replace(at, more.size(), more);
      layer.write(client_->writable(name), more, {.offset = at});
    }
  }

  // Runs `work`, which syncs. False if it met the injected sync failure.
  template <typename Work>
  bool survives(Work work) {
    try {
      work();
      return true;
    } catch (const Error& error) {
      REQUIRE(error.cause() == EIO);
      REQUIRE(disk_->has_failed());
      return false;
    }
  }

  // Runs a sync, and notes that the present tree must survive a cut. A layer whose sync has failed once must never
  // report success again.
  template <typename Work>
  void promise(Work work) {
    if (!survives(work)) {
      has_refused_ = true;
      return;
    }
    REQUIRE_FALSE(has_refused_);
    const std::lock_guard lock(disk_->mutex);
    promised_ = trees_.size() - 1;
    if (!marks_.empty()) promised_mark_ = marks_.rbegin()->first;
  }

  void mark() {
    Layer::Pause pause(client_->layer());
    const uint32_t id = pause.state().epoch();
    marks_[id] = trees_.size() - 1;
    pause.commit({AddMark{{id}}});
  }

  void stop() {
    client_->close();
    mark();
    promise([&] { client_->layer().close(); });
    client_.reset();
  }

  void restart() {
    has_refused_ = false;
    if (survives([&] { client_.emplace(stage_); })) REQUIRE((client_->files() == trees_.back()));
  }

  // Does what the server does when the user opens the workspace's file for writing.
  void make_origins_private() {
    const std::string origins = origins_directory(DataStore(stage_).areas_directory());
    for (const std::string& name : LinkedOrigin::names_in(origins)) {
      const LinkedOrigin origin(origins, name);
      survives([&] {
        if (!origin.is_private() && origin.add_sums() == LinkedOrigin::Summing::done) origin.make_private();
      });
    }
  }

  void keep_house() {
    Layer& layer = client_->layer();
    switch (random_() % 10) {
      case 0:
        return mark();
      case 1:
        mark();
        return promise([&] { layer.sync_all(); });
      case 2:
      case 3:
        return promise([&] { layer.sync(); });
      case 4:
        layer.reclaim_space();
        return;
      case 5:
        survives([&] { layer.compact(); });
        return;
      case 6:
        stager::sweep(stage_, 0);
        return;
      case 7:
        return stop();
      case 8:
        return make_origins_private();
      default:
        client_.reset();  // This stops the layer as a kill would.
    }
  }

  // As on any file system, a cut may lose a rename and keep a later write. The old name then shows the same file, in a
  // version that it had under the new one.
  bool had_it_after_a_rename(const std::string& name, const std::string& bytes, size_t first, size_t last) const {
    std::set<unsigned> files;
    for (size_t at = first; at <= last; ++at) {
      if (identities_[at].contains(name)) files.insert(identities_[at].at(name));
      for (const auto& [later_name, file] : identities_[at]) {
        if (files.contains(file) && trees_[at].at(later_name) == bytes) return true;
      }
    }
    return false;
  }

  void check_files(const Files& found, size_t first, size_t last) const {
    const auto version = [](const Files& tree, const std::string& name) {
      return tree.contains(name) ? std::optional<std::string_view>(tree.at(name)) : std::nullopt;
    };
    for (const std::string name : {"a", "b", "c", "d", "e"}) {
      const auto had_it = [&](const Files& tree) { return version(tree, name) == version(found, name); };
      CAPTURE(name);
      if (found.contains(name) && had_it_after_a_rename(name, found.at(name), first, last)) continue;
      REQUIRE(std::any_of(&trees_[first], &trees_[last] + 1, had_it));
    }
  }

  void check_cut(const Cut& cut, const store::Stage& stage) const {
    const Snapshot snapshot(stage);
    REQUIRE(snapshot.damage().value_or("").empty());
    REQUIRE(snapshot.state().epoch() > cut.promised_mark);
    for (const Mark& mark : snapshot.state().marks()) {
      const Snapshot at_mark(stage, store::Volume::workspace, mark.id);
      at_mark.for_each_entry([&](const std::string& path, const Record& record) {
        if (record.borrows()) at_mark.data().check_kept(record.origin->version.identity);
        REQUIRE((at_mark.content(record).value().read_all() == trees_[marks_.at(mark.id)].at(path)));
      });
    }

    std::optional<Client> client(std::in_place, stage);
    Files found = client->files();
    check_files(found, cut.promised, cut.latest);
    snapshot.for_each_entry([&](const std::string& path, const Record& record) {
      REQUIRE((snapshot.content(record).value().read_all() == found.at(path)));
    });
    // The recovered layer must accept more writes.
    for (auto& [name, bytes] : found) {
      client->layer().write(client->writable(name), "more", {.offset = bytes.size()});
      bytes += "more";
    }
    client.emplace(stage);
    REQUIRE((client->files() == found));
  }

  NoWarnings quiet_;
  SmallOrigins small_origins_;
  const std::string top_ = (exists("/dev/shm") ? "/dev/shm" : "/tmp") + ("/stage-unit-" + std::to_string(random64()));
  std::mt19937 random_;
  std::mt19937 cut_random_;
  store::Stage stage_;
  std::optional<UnreliableDisk> disk_;
  std::optional<Client> client_;
  bool has_refused_ = false;
  std::vector<Identities> identities_{Identities()};  // for each tree
  unsigned last_identity_ = 0;
  std::map<uint32_t, size_t> marks_;  // the version of the tree at each checkpoint

  // A layer's own thread syncs too, so these are guarded by the disk's mutex.
  std::vector<Files> trees_;
  std::vector<Cut> cuts_;
  size_t promised_ = 0;
  uint32_t promised_mark_ = 0;
};

TEST_CASE("after a power cut each file is a version that it had, and no older than promised") {
  const unsigned wanted = setting("STAGE_CRASH_STATES", 400);
  size_t checked = 0;
  for (unsigned seed = setting("STAGE_CRASH_SEED", 1); checked < wanted; ++seed) {
    CAPTURE(seed);
    Story story(seed, 0);
    story.play(50);
    checked += story.check();
  }
}

TEST_CASE("whichever sync fails, it stays failed, and what was promised holds") {
  const unsigned seed = setting("STAGE_CRASH_SEED", 1);
  const unsigned syncs = Story(seed, 0).play(40);
  REQUIRE(syncs > 10);
  for (unsigned failing = 1; failing <= syncs; ++failing) {
    CAPTURE(failing);
    Story story(seed, failing);
    story.play(40);
    story.check(2);
  }
}

}  // namespace
}  // namespace stage::layer
