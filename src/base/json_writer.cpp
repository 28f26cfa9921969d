#include "base/json_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace stage {
namespace {

constexpr size_t kBufferSize = 1 << 16;

bool is_plain(unsigned char byte) {
  return byte >= 0x20 && byte < 0x7f && byte != '"' && byte != '\\';
}

void append_escaped(std::string& out, std::string_view utf8) {
  for (auto at = utf8.begin(); at != utf8.end();) {
    const auto is_ascii = [](unsigned char byte) { return byte < 0x80; };
    if (!is_ascii(*at)) {
      // Beyond ASCII, the escapes of printable() are JSON's too.
      const auto end = std::find_if(at, utf8.end(), is_ascii);
      out += printable({std::exchange(at, end), end});
      continue;
    }
    const char byte = *at++;
    if (is_plain(byte)) {
      out += byte;
    } else if (const size_t known = std::string_view("\"\\\n\r\t").find(byte); known != std::string_view::npos) {
      out += {'\\', "\"\\nrt"[known]};
    } else {
      out += fmt::format("\\u{:04x}", static_cast<int>(byte));
    }
  }
}

}  // namespace

JsonWriter& JsonWriter::begin(char bracket, Layout layout) {
  before_item();
  buffer_ += bracket;
  const bool inside_one_line = levels_.empty() ? layout_ == Layout::one_line : levels_.back().one_line;
  levels_.push_back({inside_one_line || layout == Layout::one_line});
  return *this;
}

JsonWriter& JsonWriter::end(char bracket) {
  const Level level = levels_.back();
  levels_.pop_back();
  if (!level.one_line && !level.empty) new_line();
  buffer_ += bracket;
  return after_value();
}

JsonWriter& JsonWriter::key(std::string_view name) {
  before_item();
  quote(name);
  buffer_ += layout_ == Layout::indented ? ": " : ":";
  after_key_ = true;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  before_item();
  quote(text);
  return after_value();
}

JsonWriter& JsonWriter::bytes(std::string_view text) {
  return value(std::vector<unsigned char>(text.begin(), text.end()));
}

JsonWriter& JsonWriter::raw(std::string_view json) {
  before_item();
  buffer_ += json;
  return after_value();
}

JsonWriter& JsonWriter::path(std::string_view name, std::string_view path) {
  field(name, path);
  return is_utf8(path) ? *this : key(std::string(name) + "_bytes").bytes(path);
}

void JsonWriter::before_item() {
  if (std::exchange(after_key_, false) || levels_.empty()) return;
  Level& level = levels_.back();
  if (!std::exchange(level.empty, false)) buffer_ += level.one_line && layout_ == Layout::indented ? ", " : ",";
  if (!level.one_line) new_line();
}

JsonWriter& JsonWriter::after_value() {
  if (levels_.empty()) buffer_ += '\n';
  if (levels_.empty() || buffer_.size() >= kBufferSize) {
    sink_(buffer_);
    buffer_.clear();
  }
  return *this;
}

void JsonWriter::new_line() {
  buffer_.append("\n").append(2 * levels_.size(), ' ');
}

void JsonWriter::quote(std::string_view text) {
  buffer_ += '"';
  if (std::all_of(text.begin(), text.end(), is_plain)) {
    buffer_ += text;
  } else {
    append_escaped(buffer_, to_utf8(text));
  }
  buffer_ += '"';
}

}  // namespace stage
