#include "zarrfs/cli/progress_bar.h"

#include <inttypes.h>
#include <stdio.h>

#include "zarrfs/base/units.h"
#include "zarrfs/cli/table.h"

#define WIDTH 30

static char *format_amounts(const ZfProgressBar *bar, uint64_t done, uint64_t total)
{
	g_autofree char *part = zf_format_size(done), *whole = zf_format_size(total);

	return bar->unit ? g_strdup_printf("%" PRIu64 " of %" PRIu64 " %s", done, total, bar->unit)
	                 : g_strconcat(part, " of ", whole, NULL);
}

void zf_progress_bar_show(uint64_t done, uint64_t total, void *context)
{
	ZfProgressBar *bar = context;
	double share = total ? (double)done / (double)total : 1;
	double seconds = (double)(g_get_monotonic_time() - bar->started + 1) / G_TIME_SPAN_SECOND;
	g_autofree char *marks = g_strnfill((size_t)(share * WIDTH), '#');
	g_autofree char *amounts = format_amounts(bar, done, total);
	g_autofree char *rate = zf_format_size(
	        (uint64_t)((double)(bar->stats ? bar->stats->values[ZF_DOWNLOADED_BYTES] : done) /
	                   seconds));
	g_autofree char *left = done ? zf_format_seconds(seconds / share - seconds) : g_strdup("?");

	bar->done = done;
	if (!zf_output_is_terminal())
		return;
	printf("\r[%-*s] %3.0f%%  %s  %s/s  %s left\033[K", WIDTH, marks, 100 * share, amounts,
	       rate, left);
	fflush(stdout);
}

void zf_progress_bar_end(const ZfProgressBar *bar)
{
	if (zf_output_is_terminal())
		putchar('\n');
}
