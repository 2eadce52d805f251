#include "mpid/event/tls_session.hpp"

#include <openssl/err.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>

#include <utility>

#include "mpid/base/shared_library.hpp"

namespace mpid {
namespace {

constexpr std::size_t record_bytes = 16384;

struct OpenSsl {
  SharedLibrary library{"libssl.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION)};
  MPID_IMPORT(BIO_ctrl_pending);
  MPID_IMPORT(BIO_new);
  MPID_IMPORT(BIO_read);
  MPID_IMPORT(BIO_s_mem);
  MPID_IMPORT(BIO_write);
  MPID_IMPORT(ERR_clear_error);
  MPID_IMPORT(ERR_peek_last_error);
  MPID_IMPORT(OPENSSL_init_ssl);
  MPID_IMPORT(SHA256);
  MPID_IMPORT(SSL_CTX_ctrl);
  MPID_IMPORT(SSL_CTX_new);
  MPID_IMPORT(SSL_CTX_set_ciphersuites);
  MPID_IMPORT(SSL_CTX_set_num_tickets);
  MPID_IMPORT(SSL_CTX_set_psk_client_callback);
  MPID_IMPORT(SSL_CTX_set_psk_server_callback);
  MPID_IMPORT(SSL_do_handshake);
  MPID_IMPORT(SSL_free);
  MPID_IMPORT(SSL_get_error);
  MPID_IMPORT(SSL_get_ex_data);
  MPID_IMPORT(SSL_new);
  MPID_IMPORT(SSL_read);
  MPID_IMPORT(SSL_session_reused);
  MPID_IMPORT(SSL_set_accept_state);
  MPID_IMPORT(SSL_set_bio);
  MPID_IMPORT(SSL_set_connect_state);
  MPID_IMPORT(SSL_set_ex_data);
  MPID_IMPORT(SSL_set_verify);
  MPID_IMPORT(SSL_write);
  MPID_IMPORT(TLS_method);
};

const OpenSsl& openssl() {
  static const OpenSsl functions;
  return functions;
}

class Session final : public TlsSession {
 public:
  Session(SSL* ssl, Role role, std::vector<std::string> keys) : ssl_(ssl), keys_(std::move(keys)) {
    api_.SSL_set_bio(ssl_, input_, output_);
    api_.SSL_set_ex_data(ssl_, 0, this);
    if (role == Role::server) {
      api_.SSL_set_accept_state(ssl_);
    } else {
      // A server without the key could offer a certificate instead. We trust no authority, so that fails.
      api_.SSL_set_verify(ssl_, SSL_VERIFY_PEER, nullptr);
      api_.SSL_set_connect_state(ssl_);
    }
  }
  ~Session() override { api_.SSL_free(ssl_); }

  Result<void> receive(std::string_view wire, std::string& plain) override {
    api_.ERR_clear_error();
    if (!wire.empty()) api_.BIO_write(input_, wire.data(), static_cast<int>(wire.size()));
    if (!established_) {
      if (const int status = api_.SSL_do_handshake(ssl_); status != 1) return outcome(status);
      if (api_.SSL_session_reused(ssl_) != 1) return Error{"it did not prove the key", EKEYREJECTED};
      established_ = true;
    }
    char record[record_bytes];
    for (;;) {
      const int size = api_.SSL_read(ssl_, record, sizeof record);
      if (size <= 0) return outcome(size);
      plain.append(record, static_cast<std::size_t>(size));
    }
  }

  void send(std::string_view plain) override { api_.SSL_write(ssl_, plain.data(), static_cast<int>(plain.size())); }

  void take_output(std::string& wire) override {
    const std::size_t size = api_.BIO_ctrl_pending(output_);
    if (size == 0) return;
    wire.resize(wire.size() + size);
    api_.BIO_read(output_, wire.data() + wire.size() - size, static_cast<int>(size));
  }

  bool established() const override { return established_; }
  const std::string& key() const override { return keys_[chosen_]; }

  static unsigned offer_key(SSL* ssl, const char* /*hint*/, char* name, unsigned max_name, unsigned char* key,
                            unsigned max_key) {
    const Session& session = of(ssl);
    name[tls_key_name(session.key()).copy(name, max_name - 1)] = '\0';
    return static_cast<unsigned>(session.key().copy(reinterpret_cast<char*>(key), max_key));
  }

  static unsigned find_key(SSL* ssl, const char* name, unsigned char* key, unsigned max_key) {
    Session& session = of(ssl);
    for (std::size_t index = 0; index < session.keys_.size(); ++index) {
      if (tls_key_name(session.keys_[index]) != name) continue;
      session.chosen_ = index;
      return static_cast<unsigned>(session.key().copy(reinterpret_cast<char*>(key), max_key));
    }
    return 0;
  }

 private:
  static Session& of(SSL* ssl) { return *static_cast<Session*>(openssl().SSL_get_ex_data(ssl, 0)); }

  Result<void> outcome(int status) const {
    const int error = api_.SSL_get_error(ssl_, status);
    if (error == SSL_ERROR_WANT_READ) return {};
    if (error == SSL_ERROR_ZERO_RETURN) return Error{"it closed the connection"};
    if (established_) return Error{"the encrypted stream is damaged", EPROTO};
    const bool alerted = ERR_GET_REASON(api_.ERR_peek_last_error()) >= SSL_AD_REASON_OFFSET;
    return alerted ? Error{"it does not accept our key", EKEYREJECTED}
                   : Error{"what answers there is not mpid", EPROTO};
  }

  const OpenSsl& api_ = openssl();
  SSL* ssl_;
  BIO* input_ = api_.BIO_new(api_.BIO_s_mem());  // both belong to ssl_
  BIO* output_ = api_.BIO_new(api_.BIO_s_mem());
  std::vector<std::string> keys_;
  std::size_t chosen_ = 0;
  bool established_ = false;
};

Result<SSL_CTX*> create_context() {
  const OpenSsl& api = openssl();
  if (Result<void> loaded = api.library.status(); !loaded) return loaded.error().context("load OpenSSL");
  api.OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT | OPENSSL_INIT_NO_LOAD_SSL_STRINGS | OPENSSL_INIT_NO_LOAD_CRYPTO_STRINGS |
                           OPENSSL_INIT_NO_ADD_ALL_CIPHERS | OPENSSL_INIT_NO_ADD_ALL_DIGESTS,
                       nullptr);
  SSL_CTX* context = api.SSL_CTX_new(api.TLS_method());
  const auto offer = [&](std::string groups) {
    return api.SSL_CTX_ctrl(context, SSL_CTRL_SET_GROUPS_LIST, 0, groups.data()) == 1;
  };
  // In FIPS mode OpenSSL lacks X25519, and refuses a list that names it.
  if (context == nullptr || api.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION, nullptr) != 1 ||
      (!offer("X25519:P-256") && !offer("P-256")) ||
      api.SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256") != 1) {
    return Error{"OpenSSL does not offer TLS 1.3 with X25519 or P-256, and AES-GCM"};
  }
  api.SSL_CTX_ctrl(context, SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, nullptr);
  api.SSL_CTX_ctrl(context, SSL_CTRL_MODE, SSL_MODE_RELEASE_BUFFERS, nullptr);
  api.SSL_CTX_set_num_tickets(context, 0);
  api.SSL_CTX_set_psk_client_callback(context, Session::offer_key);
  api.SSL_CTX_set_psk_server_callback(context, Session::find_key);
  return context;
}

const Result<SSL_CTX*>& shared_context() {
  static const Result<SSL_CTX*> context = create_context();
  return context;
}

}  // namespace

std::string tls_key_name(const std::string& key) {
  const std::string input = "mpid key name " + key;
  unsigned char digest[SHA256_DIGEST_LENGTH];
  openssl().SHA256(reinterpret_cast<const unsigned char*>(input.data()), input.size(), digest);
  std::string name = "mpid-";
  for (int index = 0; index < 8; ++index) name += fmt::format("{:02x}", digest[index]);
  return name;
}

Result<void> TlsSession::load_library() {
  if (!shared_context()) return shared_context().error();
  return {};
}

Result<std::unique_ptr<TlsSession>> TlsSession::create(Role role, std::vector<std::string> keys) {
  if (!shared_context()) return shared_context().error();
  SSL* ssl = openssl().SSL_new(*shared_context());
  if (ssl == nullptr) return Error{"no memory for a TLS session", ENOMEM};
  return std::unique_ptr<TlsSession>{std::make_unique<Session>(ssl, role, std::move(keys))};
}

}  // namespace mpid
