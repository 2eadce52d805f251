#include "mpictl/display/json.hpp"

#include <nlohmann/json.hpp>

namespace mpid {

struct Json::Impl {
  using Value = nlohmann::ordered_json;

  static Json holding(Value value) {
    Json json;
    json.impl_->value = std::move(value);
    return json;
  }

  Value value;
};

Json::Json() : impl_(std::make_shared<Impl>()) {}
Json::Json(const std::string& text) : Json() { impl_->value = text; }

Json Json::number(std::uint64_t value) { return Impl::holding(value); }
Json Json::real(double value) { return Impl::holding(value); }
Json Json::boolean(bool value) { return Impl::holding(value); }
Json Json::array() { return Impl::holding(Impl::Value::array()); }
Json Json::object() { return Impl::holding(Impl::Value::object()); }

Json& Json::push(const Json& element) {
  impl_->value.push_back(element.impl_->value);
  return *this;
}

Json& Json::set(const std::string& key, const Json& value) {
  impl_->value[key] = value.impl_->value;
  return *this;
}

std::string Json::text() const { return impl_->value.dump(2, ' ', true, Impl::Value::error_handler_t::replace) + '\n'; }

}  // namespace mpid
