#include "mpid/supervisor/common/debug_log.hpp"

#include "mpid/base/text.hpp"
#include "mpid/supervisor/common/wording.hpp"

namespace mpid {
namespace {

std::string about_world(std::string_view kind, std::uint32_t world) {
  return world == 0 ? std::string{kind} : fmt::format("{}, spawned world {}", kind, world);
}

std::string about_rank(std::string_view kind, const protocol::RankId& rank) {
  return fmt::format("{}, rank {}", about_world(kind, rank.world()), rank.rank());
}

std::string about_report(std::string_view kind, const protocol::WorldReport& report) {
  return about_world(kind, report.world()) + (report.has_failure() ? ", failed: " + report.failure().reason() : "");
}

}  // namespace

void DebugLog::write_line(std::string_view line) const {
  if (++lines_ > max_lines) return sink_(fmt::format("the log ends here, at its limit of {} lines", max_lines));
  sink_(printable(line.substr(0, max_line_bytes)));
}

std::string summarize(const protocol::ToNode& message) {
  using Kind = protocol::ToNode::KindCase;
  switch (message.kind_case()) {
    case Kind::kPlan:
      return "plan";
    case Kind::kPrepare:
      return about_world("prepare", message.prepare().world());
    case Kind::kStart:
      return about_world("start", message.start());
    case Kind::kDrop:
      return about_world("drop", message.drop());
    case Kind::kEndpoint:
      return about_rank("endpoint", message.endpoint().rank());
    case Kind::kRelease:
      return about_world("release", message.release().world());
    case Kind::kAnswer:
      return about_rank("answer", message.answer().rank());
    case Kind::kSignal:
      return "signal " + signal_name(static_cast<int>(message.signal()));
    case Kind::kSuspend:
      return message.suspend() ? "suspend" : "resume";
    case Kind::kTerminate:
      return message.terminate() == 0 ? "terminate" : "terminate " + signal_name(static_cast<int>(message.terminate()));
    case Kind::kProbe:
      return "probe";
    case Kind::kSurvey:
      return fmt::format("survey {}", message.survey().number());
    case Kind::kKeepLinked:
      return "keep_linked";
    case Kind::kClock:
      return "clock";
    case Kind::kLoss:
      return about_world("loss", message.loss().world());
    case Kind::kInterruption:
      return "interruption";
    case Kind::kDecision:
      return about_rank("decision", message.decision().rank());
    case Kind::kDebuggerAttached:
      return "debugger_attached";
    case Kind::kFence:
      return "fence " + message.fence().name();
    case Kind::kFetch:
      return fmt::format("fetch, rank {}", message.fetch().rank());
    case Kind::kInput:
    case Kind::KIND_NOT_SET:
      break;
  }
  return {};
}

std::string summarize(const protocol::ToLead& message) {
  using Kind = protocol::ToLead::KindCase;
  switch (message.kind_case()) {
    case Kind::kPrepared:
      return about_report("prepared", message.prepared());
    case Kind::kStarted:
      return about_report("started", message.started());
    case Kind::kJoined:
      return about_rank("joined", message.joined());
    case Kind::kFinalizing:
      return about_world("finalizing", message.finalizing().world());
    case Kind::kEndpoint:
      return about_rank("endpoint", message.endpoint().rank());
    case Kind::kFindEndpoint:
      return about_rank("find_endpoint", message.find_endpoint());
    case Kind::kCrashed:
      return about_rank("crashed", message.crashed().rank());
    case Kind::kClock:
      return "clock";
    case Kind::kRecording:
      return "recording";
    case Kind::kProgramExited:
      return about_rank("program_exited", message.program_exited());
    case Kind::kEnded:
      return about_rank("ended", message.ended().rank());
    case Kind::kAborted:
      return about_rank("aborted", message.aborted().rank());
    case Kind::kLinkFailed:
      return about_rank("link_failed", message.link_failed().rank()) + ": " + message.link_failed().reason();
    case Kind::kSpawn:
      return about_rank("spawn", message.spawn().rank());
    case Kind::kName:
      return about_rank("name", message.name().rank());
    case Kind::kWarning:
      return about_rank("warning", message.warning().rank()) + ": " + message.warning().text();
    case Kind::kCancel:
      return "cancel";
    case Kind::kProbed:
      return "probed";
    case Kind::kInputClosed:
      return "input_closed";
    case Kind::kFinished:
      return "finished";
    case Kind::kOutputEnded:
      return "output_ended";
    case Kind::kActivity:
      return message.activity().all_asleep() ? "activity, all asleep" : "activity, some awake";
    case Kind::kSurveyed:
      return fmt::format("surveyed {}", message.surveyed());
    case Kind::kMpiDone:
      return about_world("mpi_done", message.mpi_done());
    case Kind::kNotice:
      return "notice";
    case Kind::kFence:
      return "fence " + message.fence().name();
    case Kind::kFetch:
      return fmt::format("fetch, rank {}", message.fetch().rank());
    case Kind::kInterruption:
      return about_rank("interruption", message.interruption().rank());
    case Kind::kProposal:
      return about_rank("proposal", message.proposal().rank());
    case Kind::kBranchComplete:
    case Kind::kLost:
    case Kind::kRankStatus:
    case Kind::kInputTaken:
    case Kind::kOutput:
    case Kind::kLog:
    case Kind::KIND_NOT_SET:
      break;
  }
  return {};
}

}  // namespace mpid
