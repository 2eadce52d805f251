// Losses, revocations and decisions, as they come from the job's lead.
#pragma once

namespace mpid::recovery {

void listen_for_news();  // once the engine has started

}  // namespace mpid::recovery
