#include "base/json_reader.h"

#include <fmt/core.h>
#include <iconv.h>
#include <unistd.h>

#include <algorithm>
#include <istream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/fd.h"
#include "base/text.h"

namespace stage {
namespace {

using namespace std::string_view_literals;

constexpr size_t kLargestFile = 1 << 20;
constexpr size_t kDeepestNesting = 16;

int line_at_end(std::string_view text) {
  return 1 + static_cast<int>(std::count(text.begin(), text.end(), '\n'));
}

// The name of the encoding if it is UTF-16 or UTF-32, and null for UTF-8. JSON starts with an ASCII character, so
// without a BOM the position of the zero bytes gives the encoding away.
const char* wide_encoding_of(std::string_view bytes) {
  if (bytes.size() < 2) return nullptr;
  if (bytes.starts_with("\0\0"sv)) return "UTF-32BE";
  if (bytes.starts_with("\xff\xfe") || bytes[1] == '\0') {
    return bytes.substr(2).starts_with("\0\0"sv) ? "UTF-32LE" : "UTF-16LE";
  }
  return bytes.starts_with("\xfe\xff") || bytes[0] == '\0' ? "UTF-16BE" : nullptr;
}

std::string decode(std::string bytes, std::string_view source) {
  const char* encoding = wide_encoding_of(bytes);
  if (encoding == nullptr) return bytes;
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    throw json_error(source, 1, fmt::format("this system cannot read {}", encoding), "save the file as UTF-8");
  }
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);  // After a failure, in_left is not 0.
  iconv_close(converter);
  text.resize(text.size() - out_left);
  if (in_left == 0) return text;
  throw json_error(source, line_at_end(text), fmt::format("this is not valid {} text", encoding),
                   "save the file as UTF-8");
}

size_t string_length(std::string_view rest) {
  size_t at = 1;
  while (at < rest.size() && rest[at] != '"' && rest[at] != '\n') at += rest[at] == '\\' ? 2 : 1;
  return std::min(at + 1, rest.size());
}

// The length of the comment or non-standard space at the start of `rest`: 0 if there is none, and npos for a comment
// that never ends.
size_t filler_length(std::string_view rest) {
  if (rest.starts_with("//") || rest.starts_with('#')) return std::min(rest.find('\n'), rest.size());
  if (rest.starts_with("/*")) {
    const size_t end = rest.find("*/", 2);
    return end == std::string_view::npos ? end : end + 2;
  }
  // A BOM, a no-break space, a zero-width space, and the mark with which DOS ended a file.
  for (const std::string_view space : {"\xef\xbb\xbf"sv, "\xc2\xa0"sv, "\xe2\x80\x8b"sv, "\x1a"sv}) {
    if (rest.starts_with(space)) return space.size();
  }
  return 0;
}

// Turns what JSON does not allow into spaces, so that every line keeps its number.
void make_strict(std::string& text, std::string_view source) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\r') text[at] = text[at + 1] == '\n' ? ' ' : '\n';
  }
  size_t last = std::string::npos;  // where the last token starts
  bool comma_follows_value = false;
  for (size_t at = 0; at < text.size();) {
    const std::string_view rest = std::string_view(text).substr(at);
    const size_t filler = filler_length(rest);
    if (filler == std::string_view::npos || rest[0] == '\0') {
      throw json_error(
          source, line_at_end({text.data(), at}),
          rest[0] == '\0' ? "a NUL byte: this is not a text file" : "a comment starts here and never ends");
    }
    if (filler > 0) {
      std::replace_if(
          &text[at], &text[at + filler], [](char byte) { return byte != '\n'; }, ' ');
      at += filler;
    } else if (" \t\n"sv.find(rest[0]) != std::string_view::npos) {
      ++at;
    } else {
      if (comma_follows_value && (rest[0] == ']' || rest[0] == '}')) text[last] = ' ';
      comma_follows_value = rest[0] == ',' && last != std::string::npos && text[last] != '[' && text[last] != '{';
      last = at;
      at += rest[0] == '"' ? string_length(rest) : 1;
    }
  }
  if (last == std::string::npos) throw json_error(source, 1, "the file holds no JSON", "write {} in it, or remove it");
}

// Builds the tree from nlohmann's events. The parser reads from a stream, whose position gives the line.
class Builder : public nlohmann::json::json_sax_t {
 public:
  Builder(const std::string& text, std::string_view source) : text_(text), source_(source), stream_(text) {}

  JsonValue build() {
    nlohmann::json::sax_parse(stream_, this);
    return std::move(root_);
  }

  bool null() override { return add(Kind::null); }
  bool boolean(bool value) override { return add(Kind::boolean, value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return add(Kind::number, std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add(Kind::number, std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override { return add(Kind::number, text); }
  bool string(string_t& text) override { return add(Kind::string, text); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(size_t /*size*/) override { return add(Kind::object); }
  bool start_array(size_t /*size*/) override { return add(Kind::array); }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    open_.pop_back();
    return true;
  }
  bool key(string_t& name) override {
    open_.back()->items.push_back({.line = line(), .key = name});
    return true;
  }
  bool parse_error(size_t /*position*/, const std::string& /*token*/, const nlohmann::json::exception& error) override {
    // "[json.exception...] parse error at ...: syntax error while parsing array - CAUSE; last read: ..."
    std::string_view cause = error.what();
    const size_t dash = cause.find(" - ");
    cause.remove_prefix(dash != std::string_view::npos ? dash + 3 : cause.find("] ") + 2);
    cause = cause.substr(0, std::min<size_t>(cause.find("; last read"), 200));
    throw json_error(source_, line(), "not valid JSON: " + printable(cause),
                     cause.find("UTF-8") != std::string_view::npos
                         ? "save the file as UTF-8"
                         : R"(look for a missing comma, bracket or straight double quote; a backslash is written \\)");
  }

 private:
  using Kind = JsonValue::Kind;

  // The line of the last byte that was read. A newline belongs to the line that it ends.
  int line() {
    const auto position = static_cast<size_t>(stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
    for (; counted_ + 1 < position; ++counted_) line_ += text_[counted_] == '\n' ? 1 : 0;
    return line_;
  }

  bool add(Kind kind, std::string text = {}) {
    if (open_.empty()) {
      root_.line = line();
    } else if (open_.back()->kind == Kind::array) {
      open_.back()->items.push_back({.line = line()});
    }
    JsonValue& value = open_.empty() ? root_ : open_.back()->items.back();
    value.kind = kind;
    value.text = std::move(text);
    if (kind == Kind::array || kind == Kind::object) open_.push_back(&value);
    if (open_.size() <= kDeepestNesting) return true;
    throw json_error(source_, line(), fmt::format("nesting is deeper than the limit of {}", kDeepestNesting));
  }

  const std::string& text_;
  std::string_view source_;
  std::istringstream stream_;
  size_t counted_ = 0;
  int line_ = 1;
  JsonValue root_;
  std::vector<JsonValue*> open_;
};

std::string plain_key(std::string_view key) {
  std::string plain;
  for (const unsigned char letter : key) {
    if (letter != '-' && letter != '_' && letter != ' ') plain += static_cast<char>(std::tolower(letter));
  }
  return plain;
}

Error unreadable(std::string_view source) {
  return Error(fmt::format("cannot read {}: {}", printable(source), errno_text(errno)),
               "name a JSON file that you can read", ExitCode::usage);
}

}  // namespace

bool JsonValue::has_key(std::string_view name) const {
  return plain_key(key) == plain_key(name);
}

JsonValue parse_json(std::string_view bytes, std::string_view source) {
  if (bytes.size() > kLargestFile) {
    throw json_error(source, line_at_end(bytes), "the file is larger than the limit of 1 MiB", "make it shorter");
  }
  std::string text = decode(std::string(bytes), source);
  make_strict(text, source);
  return Builder(text, source).build();
}

JsonValue read_json(int fd, std::string_view source) {
  constexpr size_t kStep = 1 << 14;
  std::string bytes;
  for (ssize_t count = 1; count > 0 && bytes.size() <= kLargestFile;) {
    const size_t size = bytes.size();
    bytes.resize(size + kStep);
    count = retry_interrupted([&] { return read(fd, &bytes[size], kStep); });
    if (count < 0) throw unreadable(source);
    bytes.resize(size + count);
  }
  return parse_json(bytes, source);
}

JsonValue read_json_file(const std::string& path) {
  const Fd file = try_open_at(AT_FDCWD, path, O_RDONLY | O_NOCTTY);
  if (!file) throw unreadable(path);
  return read_json(file.get(), path);
}

Error json_error(std::string_view source, int line, std::string_view cause, Remedy remedy) {
  return Error(fmt::format("{}:{}: {}", printable(source), line, cause), std::move(remedy), ExitCode::usage);
}

}  // namespace stage
