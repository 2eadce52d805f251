#pragma once

#include <span>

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

}  // namespace mpid
