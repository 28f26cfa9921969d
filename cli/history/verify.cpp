#include "stager/history/verify.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/context.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/verb.h"

namespace stage::cli {
namespace {

class Verify : public Verb {
 public:
  void declare(Arguments& arguments) override { arguments.flag("--json", json_, "Print JSON"); }

  int run(Context& context) override {
    const store::Stage& stage = context.stage_to_read();
    const stager::Verification found = stage.exists() ? stager::verify_stage(stage) : stager::Verification();
    json_ ? print_json(stage, found) : print_text(stage, found);
    if (found.damage.empty()) return 0;
    flush_results();
    throw Error(fmt::format("stage '{}' is damaged; what is not named is sound", stage.name()),
                fmt::format("give up a damaged path:             {}\ncopy all that is left of a journal: {}",
                            context.command("discard PATH"), context.command("fork NAME")));
  }

 private:
  static void print_text(const store::Stage& stage, const stager::Verification& found) {
    if (found.damage.empty()) {
      print(fmt::format("Stage {} is sound: checked {}\n", stage.name(), count_of(found.files, "stored file")));
    }
    for (const stager::Damage& damage : found.damage) {
      print(fmt::format("{}: {}{}\n", damage.part, damage.path ? printable(*damage.path) + ": " : "", damage.problem));
    }
  }

  static void print_json(const store::Stage& stage, const stager::Verification& found) {
    JsonWriter json = json_output();
    json.begin_object().field("name", stage.name()).field("sound", found.damage.empty()).field("files", found.files);
    json.key("damage").begin_array();
    for (const stager::Damage& damage : found.damage) {
      json.begin_object(JsonWriter::Layout::one_line).field("part", damage.part);
      if (damage.path) json.path("path", *damage.path);
      json.field("problem", damage.problem).end_object();
    }
    json.end_array().end_object();
  }

  bool json_ = false;
};

const Registration<Verify> registration("verify", Group::history, "Check all stored bytes, and name what is damaged");

}  // namespace
}  // namespace stage::cli
