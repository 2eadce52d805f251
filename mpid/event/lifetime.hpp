// The runtime's one way to keep a callback from running after the object that it uses is gone.
//
// An object that hands out callbacks has a Lifetime as its last member, and passes each callback through guard().
// Loop::post() and Loop::offload() take the Lifetime and do that themselves. Timer, Watch and Connection hold a
// Lifetime of their own, so the callbacks of one that is a member need nothing more.
#pragma once

#include <memory>
#include <utility>

namespace mpid {

class Lifetime {
 public:
  // Tells whether a Lifetime has ended: for code that goes on after a callback which may have destroyed the object.
  class Witness {
   public:
    bool expired() const { return token_.expired(); }

   private:
    friend class Lifetime;
    explicit Witness(const std::shared_ptr<char>& token) : token_(token) {}

    std::weak_ptr<char> token_;
  };

  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  // Returns `callback`, wrapped so that it does nothing once this Lifetime is destroyed. The wrapper owns the callback,
  // and must be called on the loop's thread.
  template <class Function>
  auto guard(Function callback) const {
    return [alive = witness(), callback = std::move(callback)](auto&&... arguments) mutable {
      if (!alive.expired()) callback(std::forward<decltype(arguments)>(arguments)...);
    };
  }

  Witness witness() const { return Witness{token_}; }

 private:
  std::shared_ptr<char> token_ = std::make_shared<char>();
};

}  // namespace mpid
