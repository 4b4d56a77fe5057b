/* The leap seconds that the numbers of CF's "utc" calendar count, and its dates do not show. */
#pragma once

#include "zarrfs/cf/time/calendar.h"

/* The Gregorian instant that lies so long after another. A leap second shows as the one before it.
 */
ZfInstant zf_utc_after(ZfInstant epoch, ZfInstant elapsed);
