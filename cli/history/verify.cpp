#include "stager/history/verify.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/context.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/verb.h"
#include "stager/history/repair.h"

namespace stage::cli {
namespace {

class Verify : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.flag("--json", json_, "Print JSON");
    arguments.flag("--repair", repair_, "Go on with what is readable of a damaged journal");
    arguments.option("--salvage", "DIR", salvage_,
                     "Write what is left of each damaged large file into this new directory");
  }

  int run(Context& context) override {
    const store::Stage& stage = context.stage_to_read();
    if (stage.exists()) mend(stage);
    const stager::Verification found = stage.exists() ? stager::verify_stage(stage) : stager::Verification();
    json_ ? print_json(stage, found) : print_text(stage, found);
    if (found.damage.empty()) return 0;
    flush_results();
    throw Error(fmt::format("stage '{}' is damaged; what is not named is sound", stage.name()),
                fmt::format("give up a damaged path:             {}\ncopy out what is left of a file:    {}\n"
                            "repair a journal or a second copy:  {}",
                            context.command("discard PATH"), context.command("verify --salvage DIR"),
                            context.command("verify --repair")));
  }

 private:
  void mend(const store::Stage& stage) const {
    if (repair_) {
      for (const std::string& repair : stager::repair_stage(stage)) say(repair);
    }
    if (!salvage_) return;
    const std::vector<stager::SalvagedFile> files = stager::salvage_files(stage, *salvage_);
    if (files.empty()) say("no damaged file has anything left to copy");
    for (const auto& [path, lost] : files) {
      say(fmt::format("wrote {}, with zeros for the {} lost", printable(join(*salvage_, path)),
                      count_of(lost, "byte")));
    }
  }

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
  bool repair_ = false;
  std::optional<std::string> salvage_;
};

const Registration<Verify> verify_verb("verify", Group::history, "Check all stored bytes, and name what is damaged");

}  // namespace
}  // namespace stage::cli
