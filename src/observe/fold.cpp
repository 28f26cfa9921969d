#include "observe/fold.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/hash.h"
#include "observe/batch.h"

namespace stage::observe {
namespace {

// This many rows take about a tenth of a second.
constexpr size_t kRowsInTransaction = 20'000;
constexpr size_t kMostRememberedPaths = 200'000;
// The pause between transactions. It is longer than the sleep of a writer that waits for the lock, so that writer gets
// in.
constexpr useconds_t kPauseMicroseconds = 1500;

template <typename T>
std::optional<T> null_if_empty(T value) {
  return value == T() ? std::nullopt : std::optional(value);
}

class Folder {
 public:
  Folder(store::Database& database, int64_t mount) : database_(database), mount_(mount) {}

  // Folds batches in one transaction. Returns true if more remain, up to `last_batch`.
  bool fold_some(int64_t last_batch) {
    store::Transaction transaction(database_, store::Transaction::Kind::write);
    int64_t done = 0;
    size_t events = 0;
    store::Statement batch = database_.query(
        "SELECT batch, kind, data FROM batches WHERE mount = ? AND batch <= ? ORDER BY batch", mount_, last_batch);
    bool more = batch.next();
    for (; more && events + latest_.size() < kRowsInTransaction; more = batch.next()) {
      done = batch.number(0);
      BatchReader reader(batch.bytes(2));
      if (batch.bytes(1) == kEventBatch) {
        for (; !reader.at_end(); ++events) insert(reader.read_event());
      } else {
        remember_counters(reader);
      }
    }
    batch.reset();
    write_counters();
    database_.run("DELETE FROM batches WHERE mount = ? AND batch <= ?", mount_, done);
    transaction.commit();
    return more;
  }

 private:
  int64_t id_of(const std::string& path) {
    if (ids_.size() > kMostRememberedPaths) ids_.clear();
    int64_t& id = ids_[path];
    if (id != 0) return id;
    if (find_path_.with(path).next()) {
      id = find_path_.number(0);
      find_path_.reset();
      return id;
    }
    add_path_.with(path).next();
    return id = database_.last_row();
  }

  void insert(const Event& event) {
    add_event_
        .with(mount_, event.time_ms, id_of(event.path), name_of(event.op), name_of(event.outcome),
              null_if_empty<std::string_view>(event.rule), null_if_empty(name_of(event.first)),
              null_if_empty(event.pid), null_if_empty<std::string_view>(event.program))
        .next();
  }

  // A busy path appears in batch after batch, so keep only its latest totals, and write those once.
  void remember_counters(BatchReader& reader) {
    for (std::vector<Cell> cells; !reader.at_end();) {
      const int64_t id = id_of(reader.read_counters(cells));
      latest_[id] = cells;
    }
  }

  void write_counters() {
    for (auto& [id, cells] : latest_) {
      std::sort(cells.begin(), cells.end(), [](Cell a, Cell b) { return a.key() < b.key(); });
      for (auto cell = cells.begin(); cell != cells.end();) {
        const Op op = cell->op();
        Counters sum;
        for (; cell != cells.end() && cell->op() == op; ++cell) sum.add(cell->tally(), cell->amount());
        set_counters_
            .with(id, name_of(op), mount_, sum.succeeded, sum.failed, sum.denied, sum.effects, sum.uncertain_effects,
                  sum.bytes_read, sum.bytes_written, sum.for_writing)
            .next();
      }
    }
    latest_.clear();
  }

  store::Database& database_;
  int64_t mount_;
  store::Statement find_path_ = database_.prepare("SELECT path_id FROM paths WHERE path = ?");
  store::Statement add_path_ = database_.prepare("INSERT INTO paths (path) VALUES (?)");
  store::Statement add_event_ = database_.prepare("INSERT INTO event_rows VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  store::Statement set_counters_ =
      database_.prepare("REPLACE INTO counter_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  StringMap<int64_t> ids_;
  std::map<int64_t, std::vector<Cell>> latest_;
};

std::optional<int64_t> last_batch_of(store::Database& database, int64_t mount) {
  store::Statement last = database.query("SELECT max(batch) FROM batches WHERE mount = ?", mount);
  last.next();
  return last.number_or_null(0);
}

}  // namespace

void fold(store::Catalogue& catalogue, int64_t mount) {
  const auto last_batch = last_batch_of(catalogue.database(), mount);
  if (!last_batch) return;
  Folder folder(catalogue.database(), mount);
  while (folder.fold_some(*last_batch)) usleep(kPauseMicroseconds);
}

}  // namespace stage::observe
