#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_reader.h"

// Members that hold one JSON object on each line. Whatever is not as asked for is refused.
namespace stage::pack {

// Gives the next bytes, or none at the end.
using Source = std::function<std::string_view()>;

constexpr size_t kLongestLine = 1 << 20;

// A relative path without "." or ".." that a file system would take.
bool is_inner_path(std::string_view path);
bool is_hexadecimal(std::string_view text, size_t digits);
// Letters, digits, '-', '_' and '.', which need no escape in any report.
bool is_word(std::string_view text);

void for_each_line(const Source& source, const std::function<void(std::string_view line)>& visit);

// A key that is absent or null has the value "", 0, false or nothing. It borrows its arguments.
class Row {
 public:
  Row(const JsonValue& object, std::string_view member) : object_(object), member_(member) {}

  // As JsonWriter::path() wrote it.
  std::string text(std::string_view key) const;
  std::string word(std::string_view key) const;
  std::string path(std::string_view key) const;
  std::string hexadecimal(std::string_view key, size_t digits) const;
  std::optional<int64_t> number_or_null(std::string_view key, int64_t largest = kLargestNumber) const;
  int64_t number(std::string_view key, int64_t largest = kLargestNumber) const {
    return number_or_null(key, largest).value_or(0);
  }
  bool flag(std::string_view key) const;
  // The objects of an array.
  std::vector<Row> rows(std::string_view key) const;

  [[noreturn]] void refuse_value(std::string_view key) const;

 private:
  static constexpr int64_t kLargestNumber = int64_t{1} << 53;

  const JsonValue* find(std::string_view key, JsonValue::Kind kind) const;
  int64_t number_in(const JsonValue& value, std::string_view key, int64_t largest) const;

  const JsonValue& object_;
  std::string_view member_;
};

// The row lasts for the call.
void visit_row(std::string_view json, std::string_view member, const std::function<void(const Row& row)>& visit);
void for_each_row(const Source& source, std::string_view member, const std::function<void(const Row& row)>& visit);

}  // namespace stage::pack
