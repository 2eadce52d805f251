#pragma once

#include <span>
#include <vector>

#include "mpid/base/settings_table.hpp"
#include "mpid/protocol/job.pb.h"

namespace mpid {

inline void add_settings(std::span<const SettingValue> values,
                         google::protobuf::RepeatedPtrField<protocol::JobSetting>& settings) {
  for (const SettingValue& value : values) {
    protocol::JobSetting& setting = *settings.Add();
    setting.set_key(value.key);
    setting.set_text(value.text);
    setting.set_origin(value.origin);
  }
}

inline Result<JobSettings> read_job_settings(const google::protobuf::RepeatedPtrField<protocol::JobSetting>& settings) {
  std::vector<SettingValue> values;
  for (const protocol::JobSetting& setting : settings)
    values.push_back({setting.key(), setting.text(), setting.origin()});
  return job_settings_from(values);
}

}  // namespace mpid
