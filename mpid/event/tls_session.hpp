// One end of a TLS session, as a transformation of bytes: it knows no socket. All use of OpenSSL is here.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "mpid/base/result.hpp"

namespace mpid {

// A key's public name, by which a server that has several finds the one that the client means. The library must have
// been loaded.
std::string tls_key_name(const std::string& key);

class TlsSession {
 public:
  enum class Role : bool { client, server };

  // A client offers the first of `keys`, and a server accepts any.
  static Result<std::unique_ptr<TlsSession>> create(Role role, std::vector<std::string> keys);
  static Result<void> load_library();
  virtual ~TlsSession() = default;

  // Takes what came from the peer, which is nothing at a client's first call, and appends its content to `plain`.
  // The error's number is EKEYREJECTED if the peer turned our key down.
  virtual Result<void> receive(std::string_view wire, std::string& plain) = 0;
  virtual void send(std::string_view plain) = 0;    // once established
  virtual void take_output(std::string& wire) = 0;  // appends what must go to the peer

  virtual bool established() const = 0;
  virtual const std::string& key() const = 0;  // once established
};

}  // namespace mpid
