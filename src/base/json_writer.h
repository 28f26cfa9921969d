#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stage {

// Writes JSON as it goes. Whatever bytes it is given, the result is valid and safe for a terminal. Each top-level value
// ends with a newline, and has reached the sink when it is complete.
//
//     json.begin_object().path("path", path).field("size_bytes", 10).field("tags", tags).end_object();
class JsonWriter {
 public:
  using Sink = std::function<void(std::string_view)>;
  enum class Layout { indented, one_line };

  explicit JsonWriter(Sink sink, Layout layout = Layout::indented) : sink_(std::move(sink)), layout_(layout) {}
  explicit JsonWriter(std::string& out, Layout layout = Layout::indented)
      : JsonWriter([&out](std::string_view text) { out += text; }, layout) {}

  // What is inside a one-line object or array is on that line too.
  JsonWriter& begin_object(Layout layout = Layout::indented) { return begin('{', layout); }
  JsonWriter& end_object() { return end('}'); }
  JsonWriter& begin_array(Layout layout = Layout::indented) { return begin('[', layout); }
  JsonWriter& end_array() { return end(']'); }
  JsonWriter& key(std::string_view name);

  // Bytes that are not UTF-8 become U+FFFD.
  JsonWriter& value(std::string_view text);
  JsonWriter& value(std::nullopt_t /*null*/) { return raw("null"); }
  JsonWriter& value(std::same_as<bool> auto truth) { return raw(truth ? "true" : "false"); }
  template <std::integral T>
  requires(!std::same_as<T, bool>) JsonWriter& value(T number) { return raw(std::to_string(number)); }
  template <typename T>
  JsonWriter& value(const std::optional<T>& maybe) {
    return maybe ? value(*maybe) : value(std::nullopt);
  }
  template <typename T>
  JsonWriter& value(const std::vector<T>& items) {
    begin_array(Layout::one_line);
    for (const T& item : items) value(item);
    return end_array();
  }
  // An array of numbers, one for each byte.
  JsonWriter& bytes(std::string_view text);
  // A value that is JSON already.
  JsonWriter& raw(std::string_view json);

  template <typename T>
  JsonWriter& field(std::string_view name, const T& content) {
    return key(name).value(content);
  }
  // A field that holds a file's name. One that is not UTF-8 also gets NAME_bytes.
  JsonWriter& path(std::string_view name, std::string_view path);

 private:
  struct Level {
    bool one_line;
    bool empty = true;
  };

  JsonWriter& begin(char bracket, Layout layout);
  JsonWriter& end(char bracket);
  void before_item();
  JsonWriter& after_value();
  void new_line();
  void quote(std::string_view text);

  Sink sink_;
  Layout layout_;
  std::string buffer_;
  std::vector<Level> levels_;
  bool after_key_ = false;
};

}  // namespace stage
