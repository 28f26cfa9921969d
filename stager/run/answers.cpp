#include "stager/run/answers.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

namespace stage::run {
namespace {

using Json = nlohmann::json;

constexpr int kFormat = 1;
constexpr size_t kLargestStore = 1 << 20;

std::string path_in(const std::string& state_directory) {
  return join(state_directory, "answers.json");
}

std::string with_items_of(const std::string& list, const std::string& more) {
  auto file = KeyedFile::parse("", "").value();
  file.fill({"list"}, list);
  file.fill({"list"}, more);
  const KeyValues merged = file.find({"list"});
  return merged.empty() ? more : merged.begin()->second;
}

}  // namespace

Answers read_answers(const std::string& state_directory) {
  const std::string path = path_in(state_directory);
  const auto text = read_file_if_present(path);
  Answers answers;
  if (!text) return answers;
  try {
    const Json document = Json::parse(*text);
    if (document.at("format") != kFormat) throw Error(fmt::format("{} is from a newer stage", printable(path)));
    for (const Json& answer : document.at("answers")) {
      answers[answer.at("file").get<std::string>()][answer.at("key").get<KeyPath>()] = answer.at("value").dump();
    }
  } catch (const Json::exception&) {
    throw Error(fmt::format("{} is damaged; remove it", printable(path)));
  }
  return answers;
}

void remember_answers(const std::string& state_directory, const Answers& changes) {
  const Fd lock = open_at(AT_FDCWD, path_in(state_directory) + ".lock", O_RDWR | O_CREAT);
  lock_file(lock.get(), LockMode::exclusive);
  Answers answers = read_answers(state_directory);
  for (const auto& [file, values] : changes) {
    for (const auto& [key, value] : values) {
      std::string& known = answers[file][key];
      known = known.starts_with('[') && value.starts_with('[') ? with_items_of(known, value) : value;
    }
  }
  Json list = Json::array();
  for (const auto& [file, values] : answers) {
    for (const auto& [key, value] : values) {
      if (!value.empty()) list.push_back({{"file", file}, {"key", key}, {"value", Json::parse(value)}});
    }
  }
  const Json document{{"format", kFormat}, {"answers", list}};
  const std::string text = document.dump(1, ' ', false, Json::error_handler_t::replace);
  if (text.size() > kLargestStore) throw Error("they are too large");
  replace_file(path_in(state_directory), text + "\n");
}

}  // namespace stage::run
