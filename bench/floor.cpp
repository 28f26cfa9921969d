// floor TREE VIEW [--no-opens]
//
// The least that a FUSE server can cost: it holds the tree in memory, changes, checks and counts nothing, has the
// kernel cache for good, and polls for each request. With --no-opens the kernel sends none for an open. It ends when
// VIEW is unmounted.

#define FUSE_USE_VERSION 34  // NOLINT(cppcoreguidelines-macro-usage)

#include <fcntl.h>
#include <fuse_lowlevel.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <deque>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <unordered_map>
#include <vector>

namespace {

constexpr double kForGood = 1e8;
constexpr size_t kSmallFile = 128 << 10;
constexpr auto kPollingTime = std::chrono::microseconds(50);

struct Node {
  std::string name;
  struct stat status {};
  std::string held;        // a small file's bytes, or a symlink's target
  std::string_view bytes;  // those, or a mapping of a large file
  std::vector<fuse_ino_t> children;
  std::unordered_map<std::string_view, fuse_ino_t> by_name;
  bool is_in_kernel = false;
};

struct Server {
  std::deque<Node> nodes;  // the first has the id 1, as the root must
  fuse_session* session = nullptr;
  bool has_opens = true;

  Node& at(fuse_ino_t id) { return nodes[id - 1]; }
};

void require(bool holds, const std::string& what) {
  if (!holds) throw std::system_error(errno, std::generic_category(), what);
}

void load_bytes(Node& node, const std::filesystem::path& path) {
  const auto size = static_cast<size_t>(node.status.st_size);
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  require(fd >= 0, path);
  if (size <= kSmallFile) {
    node.held.resize(size);
    require(read(fd, node.held.data(), size) == node.status.st_size, path);
    node.bytes = node.held;
  } else {
    const void* mapping = mmap(nullptr, size, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
    require(mapping != MAP_FAILED, path);
    node.bytes = {static_cast<const char*>(mapping), size};
  }
  require(close(fd) == 0, path);
}

fuse_ino_t load(Server& server, const std::filesystem::path& path) {
  Node& node = server.nodes.emplace_back();
  const fuse_ino_t id = server.nodes.size();
  node.name = path.filename();
  require(lstat(path.c_str(), &node.status) == 0, path);
  if (S_ISLNK(node.status.st_mode)) node.held = std::filesystem::read_symlink(path);
  if (S_ISREG(node.status.st_mode)) load_bytes(node, path);
  if (!S_ISDIR(node.status.st_mode)) return id;
  for (const auto& entry : std::filesystem::directory_iterator(path)) {
    const fuse_ino_t child = load(server, entry.path());
    node.children.push_back(child);
    node.by_name.emplace(server.at(child).name, child);
  }
  return id;
}

Server& server_of(fuse_req_t request) {
  return *static_cast<Server*>(fuse_req_userdata(request));
}

fuse_entry_param describe(Server& server, fuse_ino_t id) {
  fuse_entry_param entry{};
  entry.ino = id;
  if (id != 0) entry.attr = server.at(id).status;
  entry.attr_timeout = entry.entry_timeout = kForGood;
  return entry;
}

void serve_lookup(fuse_req_t request, fuse_ino_t directory, const char* name) {
  Server& server = server_of(request);
  const auto& names = server.at(directory).by_name;
  const auto found = names.find(name);
  const fuse_entry_param entry = describe(server, found == names.end() ? 0 : found->second);
  fuse_reply_entry(request, &entry);
}

void serve_listing(fuse_req_t request, fuse_ino_t directory, size_t size, off_t offset, fuse_file_info* /*info*/) {
  static std::vector<char> buffer;
  buffer.resize(std::max(buffer.size(), size));
  Server& server = server_of(request);
  const auto& children = server.at(directory).children;
  size_t used = 0;
  for (auto next = static_cast<size_t>(offset); next < children.size(); ++next) {
    const fuse_entry_param entry = describe(server, children[next]);
    const size_t needed =
        fuse_add_direntry_plus(request, buffer.data() + used, size - used, server.at(entry.ino).name.c_str(), &entry,
                               static_cast<off_t>(next + 1));
    if (needed > size - used) break;
    used += needed;
  }
  fuse_reply_buf(request, buffer.data(), used);
}

// A small file goes into the kernel's cache at its first open, which saves the request to read it.
void serve_open(fuse_req_t request, fuse_ino_t id, fuse_file_info* info) {
  Server& server = server_of(request);
  Node& node = server.at(id);
  if (!server.has_opens) {
    fuse_reply_err(request, ENOSYS);
    return;
  }
  if (!node.is_in_kernel && !node.held.empty()) {
    fuse_bufvec data{};
    data.count = 1;
    data.buf[0].size = node.held.size();
    data.buf[0].mem = node.held.data();
    node.is_in_kernel = fuse_lowlevel_notify_store(server.session, id, 0, &data, {}) == 0;
  }
  info->keep_cache = 1;
  info->cache_readdir = S_ISDIR(node.status.st_mode) ? 1 : 0;
  fuse_reply_open(request, info);
}

fuse_lowlevel_ops operations() {
  fuse_lowlevel_ops table{};
  table.init = [](void*, fuse_conn_info* connection) {
    connection->want &= ~(FUSE_CAP_READDIRPLUS_AUTO | FUSE_CAP_AUTO_INVAL_DATA);
    connection->want |= connection->capable & FUSE_CAP_CACHE_SYMLINKS;
  };
  table.lookup = serve_lookup;
  table.readdirplus = serve_listing;
  table.open = table.opendir = serve_open;
  table.getattr = [](fuse_req_t request, fuse_ino_t id, fuse_file_info*) {
    fuse_reply_attr(request, &server_of(request).at(id).status, kForGood);
  };
  table.readlink = [](fuse_req_t request, fuse_ino_t id) {
    fuse_reply_readlink(request, server_of(request).at(id).held.c_str());
  };
  table.read = [](fuse_req_t request, fuse_ino_t id, size_t size, off_t offset, fuse_file_info*) {
    const std::string_view all = server_of(request).at(id).bytes;
    const std::string_view part = all.substr(std::min<size_t>(offset, all.size()), size);
    fuse_reply_buf(request, part.data(), part.size());
  };
  return table;
}

void serve(fuse_session* session) {
  pollfd device{fuse_session_fd(session), POLLIN, 0};
  require(fcntl(device.fd, F_SETFL, O_NONBLOCK) == 0, "/dev/fuse");
  fuse_buf request{};
  for (auto last = std::chrono::steady_clock::now(); fuse_session_exited(session) == 0;) {
    const int size = fuse_session_receive_buf(session, &request);
    if (size > 0) {
      fuse_session_process_buf(session, &request);
      last = std::chrono::steady_clock::now();
    } else if (size != -EAGAIN && size != -EINTR) {
      return;
    } else if (std::chrono::steady_clock::now() - last > kPollingTime) {
      require(poll(&device, 1, -1) >= 0 || errno == EINTR, "/dev/fuse");
    }
  }
}

void run(const std::vector<std::string>& words) {
  Server server;
  server.has_opens = words.size() == 2;
  load(server, words[0]);
  std::array<std::string, 2> options{"floor", "-oro,default_permissions"};
  std::array<char*, 2> pointers{options[0].data(), options[1].data()};
  fuse_args arguments = FUSE_ARGS_INIT(2, pointers.data());
  const fuse_lowlevel_ops table = operations();
  server.session = fuse_session_new(&arguments, &table, sizeof table, &server);
  require(server.session != nullptr && fuse_session_mount(server.session, words[1].c_str()) == 0, words[1]);
  require(fuse_daemonize(0) == 0, "fork");
  serve(server.session);
}

}  // namespace

int main(int count, char** values) {
  const std::vector<std::string> words(values + 1, values + count);
  if (words.size() != 2 && (words.size() != 3 || words[2] != "--no-opens")) {
    (void)std::fputs("usage: floor TREE VIEW [--no-opens]\n", stderr);
    return 2;
  }
  try {
    run(words);
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "floor: %s\n", error.what());
    return 1;
  }
}
