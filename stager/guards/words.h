#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/text.h"

// Small helpers for text. What they return borrows from their arguments.
namespace stage::stager {

// The pieces between the separators, without the empty ones.
inline std::vector<std::string_view> words_of(std::string_view text, std::string_view separators = kWhiteSpace) {
  std::vector<std::string_view> words;
  for (size_t at = text.find_first_not_of(separators); at != std::string_view::npos;) {
    const size_t end = text.find_first_of(separators, at);
    words.push_back(text.substr(at, end - at));
    at = text.find_first_not_of(separators, end);
  }
  return words;
}

// `list` is words with a space between each two.
inline bool is_among(std::string_view word, std::string_view list) {
  for (size_t at = 0; at < list.size();) {
    const size_t end = std::min(list.find(' ', at), list.size());
    if (list.substr(at, end - at) == word) return true;
    at = end + 1;
  }
  return false;
}

}  // namespace stage::stager
