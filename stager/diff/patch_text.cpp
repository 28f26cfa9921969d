#include "stager/diff/patch_text.h"

#include <fmt/core.h>

#include "base/text.h"

namespace stage::stager {

std::string quoted_name(std::string_view name) {
  constexpr std::string_view kSpecial = "\a\b\t\n\v\f\r\"\\";
  constexpr std::string_view kLetters = "abtnvfr\"\\";
  std::string text;
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    if (const size_t at = kSpecial.find(letter); at != std::string_view::npos) {
      text += {'\\', kLetters[at]};
    } else if (byte < 0x20 || byte >= 0x7f) {
      text += fmt::format("\\{:03o}", byte);
    } else {
      text += letter;
    }
  }
  return text.size() == name.size() ? text : '"' + text + '"';
}

uint32_t git_mode(const Side& side) {
  if (S_ISLNK(side.mode)) return S_IFLNK;
  return S_IFREG | ((side.mode & S_IXUSR) != 0 ? 0755 : 0644);
}

bool is_large(const Delta& delta) {
  return (delta.before && delta.before->size > kLargestText) || (delta.after && delta.after->size > kLargestText);
}

std::optional<Texts> read_texts(const Delta& delta) {
  auto before = delta.before ? delta.before->bytes() : "";
  auto after = delta.after ? delta.after->bytes() : "";
  if (!before || !after) return std::nullopt;
  const bool binary = is_large(delta) || looks_binary(*before) || looks_binary(*after);
  return Texts{std::move(*before), std::move(*after), binary};
}

}  // namespace stage::stager
