/* How long a server that refuses a request asks its clients to wait. */
#pragma once

#include "zarrfs/net/response.h"

/* In microseconds; 0 if it does not say. */
gint64 zf_stated_wait(const ZfResponse *response);
