#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

// Reads and writes reftable, the format in which git keeps refs and reflogs with `extensions.refStorage = reftable`.
// Git numbers each transaction, and every record keeps that number, its update index, through all compactions. So the
// indexes tell which side changed a ref, even when the tables that both sides started from are gone. No git command
// shows them, which is why the format is parsed here.
namespace stage::stager {

// The records of one table, or of several laid over each other.
struct Reftable {
  struct Ref {
    uint64_t index = 0;
    std::optional<std::string> value;  // an object id or "ref: NAME"; nullopt for a deletion
    std::string peeled;                // for an annotated tag, the id of what it leads to
  };
  struct LogEntry {
    std::string old_id;  // this and `new_id` are empty where the ref did not exist
    std::string new_id;
    std::string author;  // the name, address, time and zone, still encoded
    int64_t time = 0;    // in seconds
    std::string message;
    bool operator==(const LogEntry&) const = default;
  };
  using Log = std::map<uint64_t, std::optional<LogEntry>>;  // by update index; nullopt for a deleted entry

  size_t hash_size = 20;
  uint64_t first_index = 0;
  uint64_t last_index = 0;
  std::map<std::string, Ref, std::less<>> refs;
  std::map<std::string, Log, std::less<>> logs;
};

// Parses a table, whose records replace those that `into` has already. Returns false if the bytes are no valid table.
bool read_reftable(std::string_view bytes, Reftable& into);
std::string write_reftable(const Reftable& table);

// Returns a new file name for a table, in the form that git uses.
std::string reftable_name(const Reftable& table);
// Returns the last update index that a table's file name gives, or 0 if it gives none.
uint64_t last_index_in_name(std::string_view name);

// Reads all the tables that `tables.list` names into one. `read` returns a file of their directory. The result is
// nullopt if a table cannot be read.
std::optional<Reftable> read_stack(const std::function<std::optional<std::string>(std::string_view name)>& read);

// When the user makes a ref while the view has its own copy of the reftable, the view adds that ref with this update
// index. Git counts from 1, so no real record has it.
constexpr uint64_t kUsersRefIndex = 0;

}  // namespace stage::stager
