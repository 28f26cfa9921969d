#include "stager/run/hook_label.h"

#include <nlohmann/json.hpp>

#include "base/path.h"
#include "base/text.h"

namespace stage::run {
namespace {

using Json = nlohmann::json;

constexpr size_t kLongestShown = 200;

// A string, or the strings of an array with spaces between them.
std::string text_at(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end()) return {};
  std::string text;
  for (const Json& word : *found) {
    if (word.is_string()) add_to_list(text, word.get<std::string>(), " ");
  }
  return text;
}

std::string shown_file(std::string_view path, const std::string& directory) {
  return std::string(!directory.empty() && is_within(path, directory) ? relative_to(path, directory) : path);
}

// Codex's apply_patch has its whole patch as the command.
std::string files_in_patch(std::string_view patch, const std::string& directory) {
  std::string files;
  for (size_t start = 0; start < patch.size() && files.size() < kLongestShown;) {
    const std::string_view line = patch.substr(start, patch.find('\n', start) - start);
    start += line.size() + 1;
    for (const std::string_view lead : {"*** Add File: ", "*** Update File: ", "*** Delete File: "}) {
      if (line.starts_with(lead)) add_to_list(files, shown_file(line.substr(lead.size()), directory));
    }
  }
  return files;
}

// The text at the first of the keys that has any. Each agent has its own name for the same field.
std::string first_text(const Json& object, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (std::string text = text_at(object, key); !text.empty()) return text;
  }
  return {};
}

const Json* first_member(const Json& object, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (const auto found = object.find(key); found != object.end()) return &*found;
  }
  return nullptr;
}

std::string subject_of(const Json& step, const std::string& directory) {
  const Json* given = first_member(step, {"tool_input", "toolArgs", "input"});
  if (given == nullptr) return {};
  // Copilot may give the arguments as JSON inside a string.
  const Json inner = given->is_string() ? Json::parse(given->get<std::string>(), nullptr, false) : Json();
  const Json& input = inner.is_object() ? inner : *given;
  const std::string path = first_text(input, {"file_path", "notebook_path", "path", "filePath"});
  if (!path.empty()) return shown_file(path, directory);
  const std::string command =
      input.is_string() ? input.get<std::string>() : first_text(input, {"command", "commands", "cmd", "patchText"});
  const std::string files =
      command.find("*** Begin Patch") != std::string::npos ? files_in_patch(command, directory) : "";
  return files.empty() ? command : files;
}

std::string one_short_line(std::string_view text) {
  std::string line;
  for (const char letter : text) {
    const bool is_space = letter == ' ' || letter == '\n' || letter == '\t' || letter == '\r';
    const bool starts_character = (letter & 0xc0) != 0x80;
    if (line.size() >= kLongestShown && starts_character) return line + "...";
    if (line.empty() && letter == '@') continue;  // A label must not look like a checkpoint's id, such as @3.
    if (!is_space || (!line.empty() && line.back() != ' ')) line += is_space ? ' ' : letter;
  }
  if (line.ends_with(' ')) line.pop_back();
  return line;
}

// Replaces an unpaired \uD800 to \uDFFF with \uFFFD. An agent written in JavaScript may cut a long output in the middle
// of a surrogate pair, and the JSON parser would refuse that.
std::string without_lone_surrogates(std::string text) {
  const auto half_at = [&](size_t at, std::string_view second_digits) {
    return at + 6 <= text.size() && text.compare(at, 2, "\\u") == 0 && (text[at + 2] | 0x20) == 'd' &&
           second_digits.find(text[at + 3]) != std::string_view::npos;
  };
  for (size_t at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 2)) {
    if (half_at(at, "89abAB") && half_at(at + 6, "cdefCDEF")) {
      at += 6;
    } else if (half_at(at, "89abcdefABCDEF")) {
      text.replace(at + 2, 4, "fffd");
    }
  }
  return text;
}

}  // namespace

std::optional<std::string> hook_label(std::string_view input) {
  const Json event = Json::parse(without_lone_surrogates(to_utf8(input)), nullptr, false);
  if (!event.is_object()) return std::nullopt;
  // Cline has the step in an object of its own.
  const Json* inner = first_member(event, {"tool_result"});
  const bool is_nested = inner != nullptr && !event.contains("tool_name") && inner->is_object();
  const Json& step = is_nested ? *inner : event;
  std::string name = first_text(step, {"tool_name", "toolName", is_nested ? "name" : "tool"});
  if (name.empty()) name = first_text(event, {"hook_event_name", "hookName", "event"});
  if (name.empty()) name = "hook";
  const std::string subject = subject_of(step, first_text(event, {"cwd", "working_dir", "workspaceRoots"}));
  return one_short_line(subject.empty() ? name : name + ": " + subject);
}

}  // namespace stage::run
