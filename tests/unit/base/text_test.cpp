#include "base/text.h"

#include <doctest/doctest.h>

#include "base/process.h"

namespace stage {

TEST_CASE("printable text can move no cursor and flip no line") {
  CHECK(printable("a\x1b[2J\n\t\r\x7f") == "a\\x1b[2J\\n\\t\\r\\x7f");
  CHECK(printable("\xc2\x9b \xe2\x80\xae") == "\\u009b \\u202e");
  CHECK(printable("caf\xc3\xa9 \xff\xc3") == "caf\xc3\xa9 \\xff\\xc3");
}

TEST_CASE("overlong forms and surrogates are not UTF-8") {
  CHECK(is_utf8("\xf0\x9f\x98\x80"));
  for (const char* bytes : {"\xc0\xaf", "\xe0\x80\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\x80"})
    CHECK_FALSE(is_utf8(bytes));
  CHECK(to_utf8("a\xffz") == "a\xef\xbf\xbdz");
}

TEST_CASE("a shell reads a quoted word back as it was") {
  for (const std::string word : {"plain", "", "two words", "it's", "$(x) `y` \\", "line\nbreak's \\n", "\xff\x01"}) {
    CHECK(run_program({"bash", "-c", "printf %s " + shell_quoted(word)}).output == word);
  }
}

TEST_CASE("sizes and durations read as people write them") {
  CHECK(parse_size("512") == 512);
  CHECK(parse_size("64k") == 65536);
  CHECK(parse_size("1.5 GiB") == 3 << 29);
  CHECK(parse_size("2MB") == 2 << 20);
  for (const char* text : {"", "-1", "K", "1X", "nan", "99999999999T"}) CHECK_FALSE(parse_size(text));
  CHECK(parse_duration_ms("90") == 90'000);
  CHECK(parse_duration_ms("500ms") == 500);
  CHECK(parse_duration_ms("2h") == 7'200'000);
  CHECK_FALSE(parse_duration_ms("soon"));
}

}  // namespace stage
