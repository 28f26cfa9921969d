#include "stager/run/keyed_file.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/path.h"

namespace stage::run {
namespace {

using OrderedJson = nlohmann::ordered_json;

// Deeper nesting is refused, since the JSON library copies and prints values recursively and could overflow the stack.
constexpr int kDeepest = 64;

OrderedJson parse_value(const std::string& text) {
  bool is_too_deep = false;
  const auto watch = [&](int depth, OrderedJson::parse_event_t /*event*/, OrderedJson& /*value*/) {
    is_too_deep |= depth > kDeepest;
    return !is_too_deep;
  };
  OrderedJson value = OrderedJson::parse(text, watch, false, true);
  return is_too_deep ? OrderedJson(OrderedJson::value_t::discarded) : value;
}

bool is_absent(const OrderedJson& value) {
  return value.is_null() || value == false;
}

// The object at that key, which is made if need be. Null if something else is in the way.
OrderedJson* make_object(OrderedJson& root, const KeyPath& key) {
  OrderedJson* at = &root;
  for (const std::string& name : key) {
    at = &(*at)[name];
    if (at->is_null()) *at = OrderedJson::object();
    if (!at->is_object()) return nullptr;
  }
  return at;
}

OrderedJson* find_value(OrderedJson& root, const KeyPath& key) {
  OrderedJson* at = &root;
  for (const std::string& name : key) {
    if (!at->is_object() || !at->contains(name)) return nullptr;
    at = &(*at)[name];
  }
  return at;
}

// Reads `a."b c".d` from `at` on, and leaves `at` on what ends it.
KeyPath read_toml_key(const std::string& line, size_t& at) {
  KeyPath key{""};
  for (; at < line.size() && line[at] != ']' && line[at] != '=' && line[at] != '#' && key.size() < kDeepest; ++at) {
    if (line[at] == '"' || line[at] == '\'') {
      size_t end = at + 1;
      while (end < line.size() && line[end] != line[at]) end += line[at] == '"' && line[end] == '\\' ? 2 : 1;
      const OrderedJson text = line[at] == '"' ? parse_value(line.substr(at, end + 1 - at)) : OrderedJson();
      key.back() = text.is_string() ? text.get<std::string>() : line.substr(at + 1, end - at - 1);
      at = end;
    } else if (line[at] == '.') {
      key.emplace_back();
    } else if (line[at] != ' ' && line[at] != '\t' && line[at] != '[') {
      key.back() += line[at];
    }
  }
  return key;
}

// A TOML value that we cannot parse becomes an empty string. Its key then counts as present, so we never add it twice,
// but it is not taken for an answer.
OrderedJson parse_toml(const std::string& text) {
  OrderedJson root = OrderedJson::object();
  KeyPath table;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    size_t at = line.find_first_not_of(" \t");
    if (at == std::string::npos) continue;
    const bool is_header = line[at] == '[';
    const KeyPath key = read_toml_key(line, at);
    if (is_header) table = key;
    OrderedJson* object = make_object(root, table);
    if (is_header || object == nullptr || at >= line.size() || line[at] != '=') continue;
    const OrderedJson value = parse_value(line.substr(at + 1));
    (*object)[key.front()] = key.size() == 1 && !value.is_discarded() && !value.is_object() ? value : OrderedJson("");
  }
  return root;
}

void collect(const OrderedJson& value, std::string_view pattern, KeyPath& key, KeyValues& found) {
  if (pattern.empty()) {
    if (!is_absent(value) && value != "")
      found[key] = value.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
    return;
  }
  if (!value.is_object()) return;
  const std::string_view wanted = pattern.substr(0, pattern.find('.'));
  pattern.remove_prefix(std::min(wanted.size() + 1, pattern.size()));
  for (const auto& member : value.items()) {
    if (wanted != "*" && member.key() != wanted) continue;
    key.push_back(member.key());
    collect(member.value(), pattern, key, found);
    key.pop_back();
  }
}

std::string quoted(const std::string& name) {
  return OrderedJson(name).dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

}  // namespace

struct KeyedFile::Document {
  bool is_toml = false;
  OrderedJson root = OrderedJson::object();
  bool has_changed = false;
  // Only for TOML: the file's text, and the table that we last appended to it.
  std::string text;
  std::optional<KeyPath> added_table;

  void append(const KeyPath& table, const std::string& name, const OrderedJson& value) {
    if (table != added_table) {
      text += "\n[";
      for (const std::string& part : table) text += (&part == &table.front() ? "" : ".") + quoted(part);
      text += "]\n";
      added_table = table;
    }
    text += quoted(name) + " = " + value.dump() + "\n";
  }
};

std::optional<KeyedFile> KeyedFile::parse(const std::string& path, const std::string& text) {
  KeyedFile file;
  file.document_ = std::make_shared<Document>();
  Document& document = *file.document_;
  document.is_toml = path.ends_with(".toml");
  if (document.is_toml) document.text = text;
  if (!text.empty()) document.root = document.is_toml ? parse_toml(text) : parse_value(text);
  return document.root.is_object() ? std::optional(file) : std::nullopt;
}

KeyValues KeyedFile::find(const std::vector<std::string>& patterns) const {
  KeyValues found;
  KeyPath key;
  for (const std::string& pattern : patterns) {
    if (!pattern.empty()) collect(document_->root, pattern, key, found);
  }
  return found;
}

void KeyedFile::fill(const KeyPath& key, const std::string& value) {
  Document& document = *document_;
  const OrderedJson wanted = parse_value(value);
  if (key.empty() || wanted.is_discarded()) return;
  const KeyPath table(key.begin(), key.end() - 1);
  if (document.is_toml && table != document.added_table && find_value(document.root, table) != nullptr) return;
  OrderedJson* parent = make_object(document.root, table);
  if (parent == nullptr) return;
  OrderedJson& present = (*parent)[key.back()];
  if (is_absent(present)) {
    present = wanted;
    document.has_changed = true;
    if (document.is_toml) document.append(table, key.back(), wanted);
  } else if (present.is_array() && wanted.is_array()) {
    for (const OrderedJson& item : wanted) {
      if (std::find(present.begin(), present.end(), item) != present.end()) continue;
      present.push_back(item);
      document.has_changed = true;
    }
  }
}

void KeyedFile::replace(const KeyPath& key, const std::string& value) {
  const OrderedJson wanted = parse_value(value);
  if (document_->is_toml || key.empty() || wanted.is_discarded()) return;
  OrderedJson* parent = find_value(document_->root, KeyPath(key.begin(), key.end() - 1));
  if (parent == nullptr || !parent->is_object() || (*parent)[key.back()] == wanted) return;
  (*parent)[key.back()] = wanted;
  document_->has_changed = true;
}

std::optional<std::string> KeyedFile::new_text() const {
  if (!document_->has_changed) return std::nullopt;
  return document_->is_toml ? document_->text
                            : document_->root.dump(2, ' ', false, OrderedJson::error_handler_t::replace) + "\n";
}

KeyValues about_directory(const KeyValues& values, const std::string& directory) {
  const auto is_elsewhere = [&](const std::string& text) {
    return text.starts_with('/') && !is_within(normalize(text), directory);
  };
  KeyValues kept;
  for (const auto& [key, text] : values) {
    if (std::any_of(key.begin(), key.end(), is_elsewhere)) continue;
    OrderedJson value = parse_value(text);
    if (value.is_array()) {
      const auto is_foreign = [&](const OrderedJson& item) {
        return item.is_string() && is_elsewhere(item.get<std::string>());
      };
      value.erase(std::remove_if(value.begin(), value.end(), is_foreign), value.end());
      if (value.empty()) continue;
    }
    kept[key] = value.dump();
  }
  return kept;
}

}  // namespace stage::run
