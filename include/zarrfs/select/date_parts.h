/* Filters by a part of the date, such as time.month=6,7,8, in the coordinate's calendar. */
#pragma once

#include "zarrfs/select/picks.h"

/* `part` is what follows the dot. Adds at least one position, or fails with the reason. */
bool zf_pick_date_part(ZfPicks *picks, const char *part, const ZfTerm *term, GError **error);
