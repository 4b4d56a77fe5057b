/* A line of progress, which shows only on a terminal. */
#pragma once

#include "zarrfs/base/progress.h"
#include "zarrfs/base/stats.h"

typedef struct {
	ZfStats *stats;   /* for the rate of downloads; NULL for that of the progress itself */
	const char *unit; /* NULL for bytes */
	gint64 started;
	uint64_t done;
} ZfProgressBar;

/* Its context is a ZfProgressBar. */
ZfProgress zf_progress_bar_show;

void zf_progress_bar_end(const ZfProgressBar *bar);
