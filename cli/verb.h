#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

namespace stage::cli {

class Context;

// A verb declares its flags and operands through this interface, which keeps CLI11, a slow header to compile, in one
// file. `names` is written as "-o,--output".
class Arguments {
 public:
  virtual ~Arguments() = default;

  virtual void flag(const std::string& names, bool& value, const std::string& help) = 0;
  virtual void option(const std::string& names, const std::string& placeholder, std::optional<std::string>& value,
                      const std::string& help) = 0;
  // May be given many times, with one value each.
  virtual void option(const std::string& names, const std::string& placeholder, std::vector<std::string>& values,
                      const std::string& help) = 0;
  // `value` holds the default.
  virtual void choice(const std::string& names, const std::vector<std::string>& choices, std::string& value,
                      const std::string& help) = 0;
  virtual void required(const std::string& placeholder, std::string& value, const std::string& help) = 0;
  virtual void optional(const std::string& placeholder, std::optional<std::string>& value, const std::string& help) = 0;
  virtual void rest(const std::string& placeholder, std::vector<std::string>& values, const std::string& help) = 0;
};

// One verb: it parses, calls and prints.
class Verb {
 public:
  virtual ~Verb() = default;

  virtual void declare(Arguments& arguments) = 0;
  // Returns the exit code, or throws Error.
  virtual int run(Context& context) = 0;
  // True for the verbs that work inside `stage run`.
  virtual bool works_in_sandbox() const { return false; }
  // Reports a failure, wrong usage included, and returns the exit code. `choice` completes the remedy's commands.
  virtual int fail(const Error& error, const StageChoice& choice);
};

// The sections of `stage --help`.
enum class Group { work, review, apply, history, observe, manage };

struct VerbEntry {
  const char* name;  // two words for a verb under another: "policy show"
  Group group;
  const char* summary;
  std::unique_ptr<Verb> (*make)();
};

std::vector<VerbEntry>& all_verbs();

// Adds a verb to all_verbs() when the program starts. Each verb's file defines one of these.
template <typename V>
struct Registration {
  Registration(const char* name, Group group, const char* summary) {
    all_verbs().push_back({name, group, summary, [] { return std::unique_ptr<Verb>(new V); }});
  }
};

}  // namespace stage::cli
