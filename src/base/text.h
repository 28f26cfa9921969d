#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stage {

// A larger file is never shown as text or merged.
constexpr uint64_t kLargestText = 32 << 20;

// Git's test: a NUL among the first 8,000 bytes.
bool looks_binary(std::string_view bytes);

// Of ASCII letters.
std::string lower_case(std::string_view text);

bool is_utf8(std::string_view bytes);
// With U+FFFD for each byte that is not part of a character.
std::string to_utf8(std::string_view bytes);
// Untrusted text made safe for a terminal: controls, direction overrides and stray bytes become visible escapes.
std::string printable(std::string_view bytes);
// The same, as one word of a command that the user is to type.
std::string shell_quoted(std::string_view bytes);

// "1 file", "1,200 files".
std::string count_of(uint64_t count, std::string_view singular, std::string_view plural = {});
// "1,200".
std::string with_commas(uint64_t number);
// "10 B", "1.5 MiB".
std::string size_text(uint64_t bytes);
// "2026-01-31 14:05:09", in local time.
std::string time_text(int64_t unix_ms);

// "512", "64K", "1.5GiB": powers of 1,024.
std::optional<uint64_t> parse_size(std::string_view text);
// "90", "500ms", "10s", "5m", "2h", "7d", "1w"; a bare number is seconds.
std::optional<int64_t> parse_duration_ms(std::string_view text);

// Nothing if it is unset or empty.
std::optional<std::string> environment_variable(const char* name);

}  // namespace stage
