#include "sandbox/streams.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <thread>

#include "base/stop.h"

namespace stage::sandbox {
namespace {

constexpr size_t kChunk = 64 << 10;
constexpr int kImpatientMs = 1000;

size_t unread_in(int pipe) {
  int count = 0;
  return ioctl(pipe, FIONREAD, &count) == 0 ? count : 0;
}

bool lead_to_same_place(int first, int second) {
  const struct stat a = stat_of(first);
  const struct stat b = stat_of(second);
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino && !S_ISCHR(a.st_mode);
}

}  // namespace

// Feeds a file to the command through a pipe, and leaves the file's offset just after the bytes that the command read.
class Streams::Feed {
 public:
  explicit Feed(int file) : file_(file), offset_(lseek(file, 0, SEEK_CUR)) {
    check(fcntl(pipe_.writer.get(), F_SETFL, O_NONBLOCK), "set up a pipe");
    thread_ = std::thread([this] { feed(); });
  }
  ~Feed() {
    stop_.raise();
    thread_.join();
    lseek(file_, offset_ - static_cast<off_t>(unread_in(pipe_.reader.get())), SEEK_SET);
  }

  int end() const { return pipe_.reader.get(); }

 private:
  // The command sees a read error as the end of the file.
  void feed() {
    std::string buffer(kChunk, '\0');
    while (stop_.wait_for(pipe_.writer.get(), POLLOUT)) {
      const ssize_t count = retry_interrupted([&] { return pread(file_, buffer.data(), buffer.size(), offset_); });
      if (count <= 0) break;
      offset_ += std::max<ssize_t>(write(pipe_.writer.get(), buffer.data(), count), 0);
    }
    pipe_.writer.reset();
  }

  int file_;
  off_t offset_;
  Pipe pipe_ = make_pipe();
  Stop stop_;
  std::thread thread_;
};

// Captures what the command writes, and passes it on to `target` unless that is negative.
class Streams::Tee {
 public:
  explicit Tee(int target) : target_(target), may_block_(target >= 0 && !S_ISREG(stat_of(target).st_mode)) {
    thread_ = std::thread([this] { pump(); });
  }
  ~Tee() {
    if (thread_.joinable()) finish(false);
  }

  int end() const { return pipe_.writer.get(); }
  Capture finish(bool patient) {
    if (!patient) hurry_.raise();
    stop_.raise();
    thread_.join();
    return std::move(capture_);
  }

 private:
  void pump() {
    bool open = true;
    while (open && stop_.wait_for(pipe_.reader.get(), POLLIN)) open = move_up_to(kChunk);
    // Read only what is in the pipe now, since its other end may have been passed to a process outside the run.
    if (const size_t left = unread_in(pipe_.reader.get()); open && left > 0) move_up_to(left);
    // If the reader of our own output has gone, closing the pipe gives the command its SIGPIPE.
    pipe_.reader.reset();
  }

  bool move_up_to(size_t size) {
    buffer_.resize(std::max(size, buffer_.size()));
    const ssize_t count = retry_interrupted([&] { return read(pipe_.reader.get(), buffer_.data(), size); });
    if (count <= 0) return false;
    const std::string_view bytes(buffer_.data(), count);
    const size_t room = kLargestCapture - capture_.bytes.size();
    capture_.bytes += bytes.substr(0, room);
    capture_.truncated = capture_.truncated || bytes.size() > room;
    return target_ < 0 || pass_on(bytes);
  }

  // The target is shared with other processes, so it cannot be made non-blocking. But a pipe that polls writable takes
  // PIPE_BUF bytes without blocking.
  bool pass_on(std::string_view bytes) const {
    while (!bytes.empty()) {
      pollfd room{target_, POLLOUT, 0};
      if (may_block_ && !hurry_.wait_for(target_, POLLOUT) && poll(&room, 1, kImpatientMs) == 0) return false;
      const ssize_t count =
          write(target_, bytes.data(), may_block_ ? std::min<size_t>(bytes.size(), PIPE_BUF) : bytes.size());
      if (count < 0 && errno != EAGAIN && errno != EINTR) return false;
      bytes.remove_prefix(std::max<ssize_t>(count, 0));
    }
    return true;
  }

  int target_;
  bool may_block_;
  Pipe pipe_ = make_pipe();
  std::string buffer_;
  Capture capture_;
  Stop stop_, hurry_;
  std::thread thread_;
};

Streams::Streams(bool attached) {
  const mode_t input = stat_of(STDIN_FILENO).st_mode;
  if (!attached || S_ISDIR(input)) {
    nothing_ = open_at(AT_FDCWD, "/dev/null", O_RDONLY);
    ends_[0] = nothing_.get();
  } else if (S_ISREG(input) || S_ISBLK(input)) {
    feed_ = std::make_unique<Feed>(STDIN_FILENO);
    ends_[0] = feed_->end();
  }
  const auto tee = [&](std::unique_ptr<Tee>& stream, int descriptor) {
    if (attached && isatty(descriptor) == 1) return;
    stream = std::make_unique<Tee>(attached ? descriptor : -1);
    ends_.at(descriptor) = stream->end();
  };
  tee(out_, STDOUT_FILENO);
  merged_ = attached && out_ && lead_to_same_place(STDOUT_FILENO, STDERR_FILENO);
  if (merged_) {
    ends_[2] = ends_[1];
  } else {
    tee(err_, STDERR_FILENO);
  }
}

Streams::~Streams() = default;

Output Streams::finish(bool patient) {
  feed_.reset();
  Output output{.merged = merged_};
  if (out_) output.out = out_->finish(patient);
  if (err_) output.err = err_->finish(patient);
  if (merged_) output.err.emplace();
  return output;
}

}  // namespace stage::sandbox
