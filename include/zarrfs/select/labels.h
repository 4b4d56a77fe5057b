/* Finds what one item of `sel` or `near` names in a coordinate of one dimension. */
#pragma once

#include "zarrfs/select/picks.h"

/* Each adds at least one position, or fails with the reason. */
bool zf_pick_labels(ZfPicks *picks, const ZfItem *item, GError **error);
bool zf_pick_nearest(ZfPicks *picks, const ZfItem *item, GError **error);
