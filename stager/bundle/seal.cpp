#include "stager/bundle/seal.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "stager/diff/sha256.h"

namespace stage::bundle {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kSealKey = "record_sha256";
constexpr std::string_view kSealLead = ",\n  \"record_sha256\": \"";
constexpr std::string_view kSealEnd = "\"\n}\n";
constexpr size_t kHashLength = 64;
constexpr size_t kDeepest = 64;

std::string string_text(const std::string& text) {
  const auto needs_escape = [](unsigned char byte) { return byte < 0x20 || byte == '"' || byte == '\\'; };
  return std::any_of(text.begin(), text.end(), needs_escape) ? Json(text).dump() : '"' + text + '"';
}

// Rewrites JSON into canonical form as it is parsed. It builds text and not a tree, which would take gigabytes for a
// run over a million files.
class Canonicalizer : public Json::json_sax_t {
 public:
  explicit Canonicalizer(Seal& seal) : seal_(seal) {}

  bool null() override { return add("null"); }
  bool boolean(bool value) override { return add(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return add(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add(std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override { return add(text); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool string(string_t& value) override {
    if (is_top_member("schema")) seal_.schema = value;
    if (!is_top_member(kSealKey) || !seal_.stated.empty()) return add(string_text(value));
    seal_.stated = value;
    return true;
  }

  bool key(string_t& name) override {
    levels_.back().key = name;
    return true;
  }
  bool start_object(size_t /*size*/) override { return start(true); }
  bool start_array(size_t /*size*/) override { return !levels_.empty() && start(false); }
  bool end_array() override { return end(); }
  bool end_object() override {
    auto& items = levels_.back().items;
    std::stable_sort(items.begin(), items.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    return end();
  }

  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& /*error*/) override {
    throw Error(fmt::format("it is not JSON from byte {} on", position));
  }

 private:
  struct Level {
    bool is_object;
    std::string key;
    std::vector<std::pair<std::string, std::string>> items;
  };

  bool is_top_member(std::string_view name) const { return levels_.size() == 1 && levels_[0].key == name; }

  bool start(bool is_object) {
    levels_.push_back({is_object});
    return levels_.size() <= kDeepest;
  }

  bool add(std::string text) {
    if (levels_.empty()) return false;
    levels_.back().items.emplace_back(std::move(levels_.back().key), std::move(text));
    return true;
  }

  bool end() {
    const bool is_object = levels_.back().is_object;
    std::string text = is_object ? "{" : "[";
    for (const auto& [name, value] : levels_.back().items) {
      if (text.size() > 1) text += ',';
      if (is_object) text.append(string_text(name)).append(":");
      text += value;
    }
    text += is_object ? '}' : ']';
    levels_.pop_back();
    if (!levels_.empty()) return add(std::move(text));
    seal_.computed = stager::sha256_of(text);
    return true;
  }

  Seal& seal_;
  std::vector<Level> levels_;
};

}  // namespace

Seal examine_seal(std::string_view bundle) {
  Seal found;
  Canonicalizer reader(found);
  if (!Json::sax_parse(bundle, &reader)) throw Error("it is not a JSON object of a bundle's shape");
  return found;
}

void seal(std::string& bundle) {
  const std::string hash = examine_seal(bundle).computed;
  bundle.erase(bundle.rfind("\n}"));
  bundle.append(kSealLead).append(hash).append(kSealEnd);
}

std::string_view seal_of(std::string_view bundle) {
  const size_t size = kSealLead.size() + kHashLength + kSealEnd.size();
  const std::string_view tail = bundle.substr(bundle.size() - std::min(size, bundle.size()));
  return tail.starts_with(kSealLead) ? tail.substr(kSealLead.size(), kHashLength) : "";
}

}  // namespace stage::bundle
