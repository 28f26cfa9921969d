#include "observe/batch.h"

#include <utility>

// The encoding: a path is twice the number of its directory, and then its name. The root is directory 0. An odd number,
// 2N + 1, and a name declare the next directory, inside directory N. A path's counters are a list of cells that ends
// with 0. An event stores its time as the difference from the last event's, and its caller only if that has changed.
namespace stage::observe {
namespace {

constexpr size_t kFullSize = 256 << 10;

}  // namespace

uint32_t BatchWriter::declare(const Path& directory) {
  uint32_t number = 0;
  std::vector<const Path*> missing;
  for (const Path* path = &directory; path->parent() != nullptr; path = path->parent()) {
    if (const auto known = directories_.find(path); known != directories_.end()) {
      number = known->second;
      break;
    }
    missing.push_back(path);
  }
  Encoder out(bytes_);
  for (auto path = missing.rbegin(); path != missing.rend(); ++path) {
    out.number(2 * uint64_t{number} + 1);
    out.text((*path)->name());
    number = directories_.size() + 1;
    directories_.emplace(*path, number);
  }
  return number;
}

void BatchWriter::write(const Path& path) {
  const Path* directory = path.parent() != nullptr ? path.parent() : &path;
  if (std::exchange(last_directory_, directory) != directory) last_number_ = declare(*directory);
  Encoder out(bytes_);
  out.number(2 * uint64_t{last_number_});
  out.text(path.name());
  ++entries_;
}

void BatchWriter::add(const Path& path) {
  Encoder out(bytes_);
  bool counted = false;
  path.for_each_cell([&](Cell cell) {
    if (!std::exchange(counted, true)) write(path);
    out.number(cell.word);
  });
  if (counted) out.number(0);
}

void BatchWriter::add(const QueuedEvent& event, std::string_view rule) {
  write(*event.path);
  Encoder out(bytes_);
  out.number(event.time_ms - std::exchange(last_time_ms_, event.time_ms));  // A negative step wraps around.
  out.number(static_cast<uint64_t>(event.op));
  out.number(static_cast<uint64_t>(event.outcome));
  out.number(static_cast<uint64_t>(event.first));
  out.text(rule);
  const bool new_caller = event.caller.pid != last_caller_.pid || event.caller.program() != last_caller_.program();
  out.number(new_caller ? 1 : 0);
  if (!new_caller) return;
  last_caller_ = event.caller;
  out.number(event.caller.pid);
  out.text(event.caller.program());
}

bool BatchWriter::is_full() const {
  return bytes_.size() >= kFullSize;
}

std::string BatchWriter::take() {
  return std::exchange(*this, {}).bytes_;
}

std::string BatchReader::read_path() {
  for (;;) {
    const uint64_t number = in_.number();
    if (number / 2 >= directories_.size()) Decoder::malformed();
    std::string path = join(directories_[number / 2], in_.text());
    if (number % 2 == 0) return path;
    directories_.push_back(std::move(path));
  }
}

std::string BatchReader::read_counters(std::vector<Cell>& cells) {
  std::string path = read_path();
  cells.clear();
  for (Cell cell{in_.number()}; cell.word != 0; cell.word = in_.number()) {
    if (static_cast<size_t>(cell.op()) >= kOpCount) Decoder::malformed();
    cells.push_back(cell);
  }
  return path;
}

const Event& BatchReader::read_event() {
  event_.path = read_path();
  event_.time_ms = static_cast<int64_t>(event_.time_ms + in_.number());
  event_.op = in_.choice(kLastOp);
  event_.outcome = in_.choice(Outcome::denied);
  event_.first = in_.choice(First::change);
  event_.rule = in_.text();
  if (in_.number() != 0) {
    event_.pid = static_cast<int>(in_.number());
    event_.program = in_.text();
  }
  return event_;
}

}  // namespace stage::observe
