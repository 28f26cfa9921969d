#include "stager/pack/bundle_input.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "policy/sources.h"
#include "stager/bundle/seal.h"

namespace stage::pack {
namespace {

using Json = nlohmann::json;

// Follows `keys` through nested objects. Returns JSON null if one is missing.
const Json& at(const Json& object, std::initializer_list<const char*> keys) {
  static const Json null;
  const Json* value = &object;
  for (const char* key : keys) {
    const auto found = value->find(key);
    if (found == value->end()) return null;
    value = &*found;
  }
  return *value;
}

std::string text_of(const Json& value) {
  return value.is_null() ? "" : value.get<std::string>();
}

uint64_t number_in(const Json& value) {
  constexpr uint64_t kLargest = uint64_t{1} << 53;
  return value.is_number_unsigned() ? std::min(value.get<uint64_t>(), kLargest) : 0;
}

// Returns a path's exact bytes. A name that is not UTF-8 has them in a second member, beside the readable form.
std::string exact_name(const std::string& readable, const Json& bytes) {
  if (bytes.is_null()) return readable;
  std::string name;
  for (const Json& byte : bytes) name += static_cast<char>(number_in(byte));
  return name;
}

observe::Counters counters_of(const Json& object) {
  const auto count = [&](const char* key) { return number_in(at(object, {key})); };
  return {count("succeeded"),         count("failed"),     count("denied"),       count("effects"),
          count("uncertain_effects"), count("bytes_read"), count("bytes_written")};
}

void add_hosts_refused_in(const Json& bundle, std::map<std::string, uint64_t>& hosts) {
  for (const auto& target : at(bundle, {"network", "intercepted", "targets"}).items()) {
    if (const uint64_t denied = number_in(at(target.value(), {"policy_denied"})); denied > 0)
      hosts[target.key()] += denied;
  }
}

void tell_run(const Json& bundle, Observer& observer) {
  RunRow run{text_of(at(bundle, {"run", "run_id"}))};
  run.state = text_of(at(bundle, {"run", "state"}));
  run.kind = text_of(at(bundle, {"run", "kind"}));
  if (const Json& code = at(bundle, {"run", "exit_code"}); !code.is_null()) run.exit_code = number_in(code);
  observer.add_run(run);

  const Json& observed = at(bundle, {"run_observation", "filesystem"});
  MountRow mount{run.id, text_of(at(observed, {"observe"}))};
  mount.overflow_hits = static_cast<int64_t>(number_in(at(observed, {"overflow_hits"})));
  for (const policy::Class rule_class : policy::kClasses) {
    const std::string name(policy::name_of(rule_class));
    for (const Json& pattern : at(bundle, {"filesystem", "access_policy", name.c_str()}))
      mount.rules.push_back({name, text_of(pattern), "the bundle"});
  }
  observer.add_mount(mount);
  for (const auto& rule : at(observed, {"rules"}).items()) {
    if (is_word(rule.key())) observer.add_rule_total(rule.key(), counters_of(rule.value()));
  }
  for (const auto& path : at(observed, {"paths"}).items()) {
    const std::string name = exact_name(path.key(), at(observed, {"path_bytes", path.key().c_str()}));
    for (const auto& op : path.value().items()) {
      if (!op.value().is_null()) observer.add_counters(name, op.key(), counters_of(op.value()));
    }
  }
}

// Passes the $HOME part on. A bundle has only the refusals there, and the warnings about files whose contents were
// accessed.
void tell_home(const Json& bundle, Observer& observer) {
  observer.add_mount({.is_home = true});
  for (const Json& alert : at(bundle, {"home", "alerts"})) {
    const std::string path = exact_name(text_of(at(alert, {"path"})), at(alert, {"path_bytes"}));
    const bool is_denied = at(alert, {"verdict"}) == "denied";
    const std::string op = is_denied ? "lookup" : "open";
    if (const std::string rule = text_of(at(alert, {"rule"})); is_word(rule))
      observer.add_event({.path = path, .op = op, .rule = rule});
    observer.add_counters(
        path, op,
        is_denied ? observe::Counters{.denied = number_in(at(alert, {"hits"}))} : observe::Counters{.succeeded = 1});
  }
}

void require_seal(std::string_view text) {
  bundle::Seal seal;
  try {
    seal = bundle::examine_seal(text);
  } catch (const Error& error) {
    refuse(fmt::format("is neither a pack nor a bundle: {}", error.what()), "");
  }
  if (!seal.schema.starts_with("stage.run/")) refuse("is neither a pack nor a bundle", "");
  if (seal.schema != bundle::kBundleSchema) {
    refuse(fmt::format("has the schema {}, and this release reads {}", printable(seal.schema), bundle::kBundleSchema),
           "use the newer release of stage that wrote it");
  }
  if (seal.stated != seal.computed) refuse("is damaged: it does not match its checksum", "");
}

}  // namespace

void add_refused_hosts(std::string_view bundle, std::map<std::string, uint64_t>& hosts) {
  if (bundle.find("\"targets\": {\n") != std::string_view::npos)
    add_hosts_refused_in(Json::parse(bundle, nullptr, false), hosts);
}

BundleContents read_bundle(std::string_view bundle, Observer& observer) {
  require_seal(bundle);
  BundleContents contents;
  try {
    const Json parsed = Json::parse(bundle);
    tell_run(parsed, observer);
    tell_home(parsed, observer);
    add_hosts_refused_in(parsed, contents.notes.refused_hosts);
    for (const Json& change : at(parsed, {"filesystem", "changes"})) {
      const std::string path = exact_name(text_of(at(change, {"path"})), at(change, {"path_bytes"}));
      if (at(change, {"guarded"}) == true) contents.notes.guarded.push_back(path);
      if (at(change, {"ignored"}) != true && at(change, {"new_type"}) != "directory") contents.changed.push_back(path);
    }
  } catch (const Json::exception&) {
    refuse("is damaged: it has not the shape of a bundle", "");
  }
  return contents;
}

}  // namespace stage::pack
