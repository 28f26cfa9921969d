#pragma once

#include <string>
#include <string_view>

// Colour and escaping for text on a terminal.
namespace stage {

// The values are the ANSI SGR codes.
enum class Style { bold = 1, dim = 2, red = 31, green = 32, yellow = 33, magenta = 35, cyan = 36 };

// Escapes nothing: pass untrusted text through printable() first.
std::string styled(Style style, std::string_view text, bool wants_color);
// As printable(), for a file's contents: newlines and tabs stay.
std::string printable_lines(std::string_view bytes);

}  // namespace stage
