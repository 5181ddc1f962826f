// Sources that have gone quiet.
//
// A loader that has died raises no error: rows just stop coming, and every mart stays "ok".  With
// track(..., expect_every => '1 day'), a day without a write raises a "silent" alert.  The next one
// comes only after the source has been written again.
#pragma once

#include "core/jobs.hpp"

namespace late_arrival::audit {

// Raises the alert if it is due.  Returns when it will be due if nothing is written until then, or
// kNever.
Moment alert_if_silent(TableId source);

}  // namespace late_arrival::audit
