#pragma once

#include <memory>
#include <utility>

namespace mpid {

// A member that lets an object hand callbacks to something which may outlive it.
class Lifetime {
 public:
  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  // `callback`, made to do nothing once this object is gone.
  template <class Function>
  auto guard(Function callback) const {
    return [alive = witness(), callback = std::move(callback)](auto&&... arguments) mutable {
      if (!alive.expired()) callback(std::forward<decltype(arguments)>(arguments)...);
    };
  }

  std::weak_ptr<void> witness() const { return token_; }  // expires with this object

 private:
  std::shared_ptr<void> token_ = std::make_shared<char>();
};

}  // namespace mpid
