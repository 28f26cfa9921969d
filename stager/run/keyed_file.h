#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace stage::run {

// The keys that lead from the top of a file to a value: {"a", "b"} for a.b.
using KeyPath = std::vector<std::string>;
// Each value as JSON.
using KeyValues = std::map<KeyPath, std::string>;

// An agent's file of settings, in which single keys are read and set. JSON may have comments, which are lost if a key
// is set. Of TOML it knows tables and the values that are spelled as in JSON, and it only ever adds a table at the end.
class KeyedFile {
 public:
  // `path` decides the format. Nothing if the text is not of that format; an empty text is an empty file.
  static std::optional<KeyedFile> parse(const std::string& path, const std::string& text);

  // A pattern is names with dots between them, where * is any name. A false or null value counts as absent.
  KeyValues find(const std::vector<std::string>& patterns) const;
  // Sets a key that is absent, or adds to a list the items that it lacks.
  void fill(const KeyPath& key, const std::string& value);
  // Sets a key whose parent is there.
  void replace(const KeyPath& key, const std::string& value);

  // The file's new text, or nothing if fill() and replace() have changed nothing.
  std::optional<std::string> new_text() const;

 private:
  struct Document;
  std::shared_ptr<Document> document_;
};

// Filters out the paths that lie outside `directory`, both where a path is a key and where it is an item of a list. So
// the answers about other projects stay out of this stage.
KeyValues about_directory(const KeyValues& values, const std::string& directory);

}  // namespace stage::run
