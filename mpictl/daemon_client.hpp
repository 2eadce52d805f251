// The client's side of daemon.proto. All of it blocks.
#pragma once

#include <string>

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"
#include "mpid/protocol/daemon.pb.h"

namespace mpid {

// Connects to the daemon at $MPID_SOCKET, or else to this node's. The descriptor is empty if there is none and no other
// node is configured, so that a job may run without one. A daemon that should answer and does not is an error.
Result<Fd> find_daemon();

// As find_daemon(), but no daemon is an error.
Result<Fd> require_daemon();

// Connects to whoever answers for a job: the mpictl that has started it without a daemon, or else the daemon.
Result<Fd> find_keeper_of(const std::string& job);

// Sends one request and waits for the answer. A refusal is an error, with a printable message.
Result<protocol::Reply> ask_daemon(const Fd& daemon, protocol::Request request);
Result<protocol::Reply> ask_daemon(
    protocol::Request request);  // on a connection of its own, to the keeper of its job if it names one

// For a command that prints nothing. Returns its exit status.
Result<int> order_daemon(protocol::Request request);

}  // namespace mpid
