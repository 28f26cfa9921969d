#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

// The files in which git keeps refs and reflogs with `extensions.refStorage = reftable`.
//
// Git numbers each transaction, and every record carries that number, its update index, through all compactions. So
// the indexes tell which side changed a ref even when the tables that both sides started from are gone. No git command
// shows them, which is why the format is read here.
namespace stage::stager {

// The records of one table, or of several laid over each other.
struct Reftable {
  struct Ref {
    uint64_t index = 0;
    std::optional<std::string> value;  // an object's id or "ref: NAME"; nothing for a deletion
    std::string peeled;                // for an annotated tag, the id of what it leads to
  };
  struct LogEntry {
    std::string old_id;  // either is empty if the ref did not exist
    std::string new_id;
    std::string author;  // the name, address, time and zone, still encoded
    int64_t time = 0;    // in seconds
    std::string message;
    bool operator==(const LogEntry&) const = default;
  };
  using Log = std::map<uint64_t, std::optional<LogEntry>>;  // by update index; nothing for a deleted entry

  size_t hash_size = 20;
  uint64_t first_index = 0;
  uint64_t last_index = 0;
  std::map<std::string, Ref, std::less<>> refs;
  std::map<std::string, Log, std::less<>> logs;
};

// Lays a table over those that were read before it. False if the bytes are no table.
bool read_reftable(std::string_view bytes, Reftable& into);
std::string write_reftable(const Reftable& table);

// A new name for a table, as git would give it.
std::string reftable_name(const Reftable& table);
// The last update index in the table of that name; 0 if the name does not say.
uint64_t last_index_in_name(std::string_view name);

// All the tables that a `tables.list` names. `read` gives a file of their directory. Nothing if one cannot be read.
std::optional<Reftable> read_stack(const std::function<std::optional<std::string>(std::string_view name)>& read);

// Git counts its updates from 1. With this index, the view shows a ref that the user has made since it was held.
constexpr uint64_t kUsersRefIndex = 0;

}  // namespace stage::stager
