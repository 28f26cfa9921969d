#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stage {

// The -C and -s with which the user chose a stage. Each is quoted for the shell, and empty if it was not given.
struct StageChoice {
  std::string workspace;
  std::string stage;

  // "stage -C ../app -s fix diff" for the words "diff". `other_stage`, if given, takes the place of `stage`.
  std::string command(std::string_view words, std::string_view other_stage = {}) const;
};

// What the user can do about an Error, one suggestion a line.
//
// The libraries do not know which -C and -s the user typed. So they keep a suggested `stage` command apart from its
// label, and the command is spelled out only when the remedy is printed:
//
//     throw Error("there is no such checkpoint", Remedy::command("see those it has: ", "log"));
//
//     $ stage -C ../app -s fix restore c9
//     stage: there is no such checkpoint
//       see those it has: stage -C ../app -s fix log
class Remedy {
 public:
  Remedy() = default;
  // Text that is printed as it is. It may have several lines.
  Remedy(std::string text);
  Remedy(const char* text) : Remedy(std::string(text)) {}
  // A line that suggests `stage WORDS` for the stage named `stage`, or else for the one that the user chose.
  static Remedy command(std::string label, std::string words, std::string stage = {});

  // The lines of this remedy, and then those of `next`.
  Remedy operator+(const Remedy& next) const;

  bool empty() const { return lines_.empty(); }
  std::string text(const StageChoice& choice = {}) const;

  // For the control protocol, so that a server's remedy reaches the verb as data.
  std::string encode() const;
  static Remedy decode(std::string_view bytes);

 private:
  struct Line {
    std::string text;
    std::string words;  // of the command that follows the text; empty if there is none
    std::string stage;
  };

  std::vector<Line> lines_;
};

}  // namespace stage
