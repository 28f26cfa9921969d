#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_reader.h"

// Reads the members of a pack that hold one JSON object on each line. Any value of the wrong type or form makes it
// refuse the pack.
namespace stage::pack {

// Returns the next bytes, or none at the end.
using Source = std::function<std::string_view()>;

constexpr size_t kLongestLine = 1 << 20;

// True for a relative path without "." or ".." that is within the file system's length limits.
bool is_inner_path(std::string_view path);
bool is_hexadecimal(std::string_view text, size_t digits);
// True if the text has only letters, digits, '-', '_' and '.', and so needs no escaping in any report.
bool is_word(std::string_view text);

void for_each_line(const Source& source, const std::function<void(std::string_view line)>& visit);

// One JSON object, with checked access to its values. A key that is absent or null reads as "", 0, false or nullopt.
// The constructor's arguments must outlive the Row.
class Row {
 public:
  Row(const JsonValue& object, std::string_view member) : object_(object), member_(member) {}

  // Returns a string as JsonWriter::path() wrote it: from KEY_bytes, if the row has that too.
  std::string text(std::string_view key) const;
  std::string word(std::string_view key) const;
  std::string path(std::string_view key) const;
  std::string hexadecimal(std::string_view key, size_t digits) const;
  std::optional<int64_t> number_or_null(std::string_view key, int64_t largest = kLargestNumber) const;
  int64_t number(std::string_view key, int64_t largest = kLargestNumber) const {
    return number_or_null(key, largest).value_or(0);
  }
  bool flag(std::string_view key) const;
  // Returns the objects of an array.
  std::vector<Row> rows(std::string_view key) const;

  [[noreturn]] void refuse_value(std::string_view key) const;

 private:
  static constexpr int64_t kLargestNumber = int64_t{1} << 53;

  const JsonValue* find(std::string_view key, JsonValue::Kind kind) const;
  int64_t number_in(const JsonValue& value, std::string_view key, int64_t largest) const;

  const JsonValue& object_;
  std::string_view member_;
};

// The Row is valid only during the call of `visit`.
void visit_row(std::string_view json, std::string_view member, const std::function<void(const Row& row)>& visit);
void for_each_row(const Source& source, std::string_view member, const std::function<void(const Row& row)>& visit);

}  // namespace stage::pack
