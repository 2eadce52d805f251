// What ranks are doing, in words. Ranks in the same state share a line.
#pragma once

#include <span>
#include <string>

#include "mpid/supervisor/common/messages.hpp"
#include "mpid/supervisor/lead/hangs/survey_result.hpp"

namespace mpid {

std::string describe_communicator(const wire::Transfer& transfer);

Repeated<protocol::Inspection::Group> group_ranks(const SurveyResult& survey);
Repeated<protocol::Inspection::Process> list_processes(const SurveyResult& survey);
Repeated<protocol::Inspection::Stack> merge_stacks(const SurveyResult& survey);

// Lines to append to a message, each after a newline. If there are too many, those with a rank of `first` are kept.
std::string list_groups(const Repeated<protocol::Inspection::Group>& groups, std::span<const RankKey> first = {});

}  // namespace mpid
