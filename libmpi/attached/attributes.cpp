#include "libmpi/attached/attributes.hpp"

#include <algorithm>

#include "libmpi/support/handles.hpp"

namespace mpid::attached {

// Callbacks run unlocked and may change the list, so whoever calls one holds on to its entry.
struct Attributes::Entry {
  Entry(Keyval& key, AttributeValue value) : key(key), value(value) { handles.publish(key); }
  Entry(const Entry&) = delete;
  ~Entry() { handles.withdraw(key); }

  Keyval& key;
  AttributeValue value;
  bool deleting = false;  // its callback has been called, and has not failed
};

Attributes::Attributes() = default;
Attributes::~Attributes() = default;

std::shared_ptr<Attributes::Entry> Attributes::entry_of(const Keyval& key) const {
  const auto found = std::ranges::find(entries_, &key, [](const auto& entry) { return &entry->key; });
  return found == entries_.end() ? nullptr : *found;
}

const AttributeValue* Attributes::find(const Keyval& key) const {
  const std::shared_ptr<Entry> entry = entry_of(key);
  return entry ? &entry->value : nullptr;
}

void Attributes::set(Object& owner, Keyval& key, AttributeValue value) {
  auto entry = std::make_shared<Entry>(key, value);
  while (entry_of(key)) erase(owner, key);
  entries_.push_back(std::move(entry));
}

void Attributes::erase(Object& owner, const Keyval& key) {
  const std::shared_ptr<Entry> entry = entry_of(key);
  if (!entry) return;
  if (key.on_delete && !std::exchange(entry->deleting, true)) {
    try {
      key.on_delete(owner, entry->key, entry->value);
    } catch (const MpiError&) {
      entry->deleting = false;
      throw;
    }
  }
  std::erase(entries_, entry);
}

void Attributes::erase_all(Object& owner) {
  while (!entries_.empty()) erase(owner, entries_.back()->key);
}

void Attributes::discard_all(Object& owner) {
  while (!entries_.empty()) {
    const std::shared_ptr<Entry> newest = entries_.back();
    try {
      erase(owner, newest->key);
    } catch (const MpiError&) {
      std::erase(entries_, newest);
    }
  }
}

void Attributes::copy_to(Object& owner, Attributes& copies, Object& new_owner) const {
  const std::vector<std::shared_ptr<Entry>> originals = entries_;
  try {
    for (const std::shared_ptr<Entry>& entry : originals) {
      if (!entry->key.on_copy || entry->deleting) continue;
      const std::optional<AttributeValue> value = entry->key.on_copy(owner, entry->key, entry->value);
      if (value) copies.set(new_owner, entry->key, *value);
    }
  } catch (const MpiError&) {
    copies.discard_all(new_owner);
    throw;
  }
}

}  // namespace mpid::attached
