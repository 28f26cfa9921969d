#include "base/remedy.h"

#include <utility>

#include "base/codec.h"

namespace stage {

std::string StageChoice::command(std::string_view words, std::string_view other_stage) const {
  const std::string_view name = other_stage.empty() ? std::string_view(stage) : other_stage;
  std::string line = "stage ";
  if (!workspace.empty()) line.append("-C ").append(workspace).append(" ");
  if (!name.empty()) line.append("-s ").append(name).append(" ");
  return line.append(words);
}

Remedy::Remedy(std::string text) {
  if (!text.empty()) lines_.push_back({.text = std::move(text)});
}

Remedy Remedy::command(std::string label, std::string words, std::string stage) {
  Remedy remedy;
  remedy.lines_.push_back({std::move(label), std::move(words), std::move(stage)});
  return remedy;
}

Remedy Remedy::operator+(const Remedy& next) const {
  Remedy both = *this;
  both.lines_.insert(both.lines_.end(), next.lines_.begin(), next.lines_.end());
  return both;
}

std::string Remedy::text(const StageChoice& choice) const {
  std::string all;
  for (const Line& line : lines_) {
    if (!all.empty()) all += '\n';
    all += line.text;
    if (!line.words.empty()) all += choice.command(line.words, line.stage);
  }
  return all;
}

std::string Remedy::encode() const {
  std::string bytes;
  Encoder encoder(bytes);
  for (const Line& line : lines_) {
    encoder.text(line.text);
    encoder.text(line.words);
    encoder.text(line.stage);
  }
  return bytes;
}

Remedy Remedy::decode(std::string_view bytes) {
  Remedy remedy;
  for (Decoder decoder(bytes); !decoder.at_end();) {
    Line& line = remedy.lines_.emplace_back();
    line.text = decoder.text();
    line.words = decoder.text();
    line.stage = decoder.text();
  }
  return remedy;
}

}  // namespace stage
