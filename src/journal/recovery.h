#pragma once

#include <cstdint>
#include <string>

// What a journal is worth after a kill or a power cut. A frame may reach the disk before the data that it names, so
// what follows the last sync counts only as far as its data is whole.
namespace stage::layer {

// The note beside a journal that says how much of it has been durable. It is never ahead of the truth, so a journal
// that is shorter has been damaged.
std::string synced_note_path(const std::string& journal);
std::string encode_synced_note(uint64_t length);
// 0 if there is no sound note.
uint64_t read_synced_note(const std::string& journal);

// A writer says so for as long as it has the journal open. It has checked the end, and what it adds is whole.
void announce_writer(int journal);
bool has_writer(int journal);

// The length of the longest start of a journal after which, and at each of whose marks, all files are whole.
// `synced` is from the note.
uint64_t usable_length(int journal, const std::string& path, uint64_t size, uint64_t synced);
// True if it has more than marks that no sync has covered.
bool has_unsynced_changes(const std::string& path);

}  // namespace stage::layer
