#pragma once

#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <string_view>

// Look-ups that C++20's library lacks.
namespace stage {

template <typename Items, typename Item>
bool contains(const Items& items, const Item& item) {
  return std::find(std::begin(items), std::end(items), item) != std::end(items);
}

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return contains(words, word);
}

// The map's value for the key, or null.
template <typename Map, typename Key>
auto* find_value(Map& map, const Key& key) {
  const auto found = map.find(key);
  return found != map.end() ? &found->second : nullptr;
}

}  // namespace stage
