// How a SharedFile reaches a process that may not open it through /proc: one in another user or pid namespace, as
// under Apptainer, or whose neighbour is not dumpable.
//
//   receiver -> owner   the name of its mailbox       by any means
//   receiver <- owner   the file's name, SCM_RIGHTS   one datagram
//   receiver <- owner   word that it has been sent    by any means
//
// So nobody waits here. A mailbox is an abstract socket, like that by which the ranks of a node reach their supervisor.
// Anybody may write to it, but only the job knows the file's name.
#pragma once

#include <cstdint>
#include <vector>

#include "libmpi/support/function_ref.hpp"
#include "libmpi/support/mapping.hpp"

namespace mpid::inline support {

using MailboxName = std::uint64_t;  // 0 for none

// All who share the file at `address` call it. Those whose `file` is invalid get it, unless this fails too. `gather` is
// collective among them and is called twice. It gives the owner the others' names, and them none.
void pass_by_mail(SharedFile& file, const SharedFile::Address& address,
                  FunctionRef<std::vector<MailboxName>(MailboxName own)> gather);

}  // namespace mpid::inline support
