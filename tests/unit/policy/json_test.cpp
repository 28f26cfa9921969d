#include <doctest/doctest.h>

#include <random>

#include "base/json_reader.h"
#include "base/json_writer.h"
#include "base/text.h"

namespace stage {
namespace {

TEST_CASE("any bytes are written as JSON that reads back, and that is safe for a terminal") {
  const std::vector<std::string> pieces{
      "a",  "\"",   "\\",       "\n",           "\x1b",     "\x7f",     std::string(1, '\0'),
      "//", "\xff", "\xc2\x9b", "\xe2\x80\xae", "\xc3\xa9", "\xe2\x82", ",]"};
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::string bytes;
    for (size_t count = random() % 8; count > 0; --count) bytes += pieces[random() % pieces.size()];
    std::string text;
    JsonWriter(text, JsonWriter::Layout::one_line).begin_object().path("path", bytes).end_object();
    text.pop_back();
    CHECK(printable(text) == text);
    const JsonValue read = parse_json(text, "test");
    CHECK(read.items.at(0).text == to_utf8(bytes));
    CHECK(read.items.size() == (is_utf8(bytes) ? 1 : 2));
  }
}

TEST_CASE("values keep their line through comments and trailing commas") {
  const JsonValue read =
      parse_json("// one\r\n{ /* two\r\n three */ \"Allow-Host\": [\r\n\"a#b\", # four\n 5,\n],}", "test");
  const JsonValue& member = read.items.at(0);
  CHECK(member.has_key("allow_host"));
  CHECK(member.line == 3);
  REQUIRE(member.items.size() == 2);
  CHECK((member.items[0].text == "a#b" && member.items[0].line == 4));
  CHECK((member.items[1].text == "5" && member.items[1].line == 5));
}

TEST_CASE("what is not JSON is refused with its line") {
  for (const char* text :
       {"{\n\"a\" 1}", "[\n,]", "[1,\n,]", "{}\n{}", "{\n/* open", "[\n\"open\n]", "[\n'a']", "[\n1e999]"}) {
    CAPTURE(text);
    CHECK_THROWS_WITH_AS(parse_json(text, "file"), doctest::Contains("file:2: "), Error);
  }
}

}  // namespace
}  // namespace stage
