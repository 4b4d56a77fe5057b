/* The positions that the items of a term take from one coordinate, as they are found. */
#pragma once

#include "zarrfs/select/places/grid.h"

/* A longitude that is to be shown whole turns away from where the coordinate has it. */
typedef struct {
	uint64_t index;
	double degrees;
} ZfShift;

typedef struct {
	GArray *segments, *shifts;
	uint64_t count;
	ZfCoordinate *coordinate;
	const ZfGrid *grid;  /* if it is a row or column of one; else NULL */
	bool is_auxiliary;   /* and not the dimension's own, so that it need have no order */
	bool is_at_stations; /* with a latitude along the same dimension */
	bool is_exact;       /* the last item names one value, and not a period that has one */

	/* Of the current item: only values that lie whole strides from its first are taken. */
	bool has_last;
	ZfNumber stride; /* or 0 */
	ZfLabel last;    /* that was taken */
} ZfPicks;

ZfPicks zf_picks_begin(ZfCoordinate *coordinate);
void zf_picks_clear(ZfPicks *picks);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfPicks, zf_picks_clear)

/* `text` may be NULL. */
bool zf_picks_set_stride(ZfPicks *picks, const char *text, GError **error);

/* These leave out what is off the stride, and cells of the grid that have no place. */
void zf_picks_add(ZfPicks *picks, uint64_t index, double shift);
void zf_picks_add_range(ZfPicks *picks, uint64_t low, uint64_t high);

/* Each adds at least one position, or fails with the reason. `part` follows the dot in a name. */
bool zf_pick_labels(ZfPicks *picks, const ZfItem *item, GError **error);
bool zf_pick_nearest(ZfPicks *picks, const ZfItem *item, GError **error);
bool zf_pick_nearest_to(ZfPicks *picks, ZfLabel label, GError **error);
bool zf_pick_date_part(ZfPicks *picks, const char *part, const ZfTerm *term, GError **error);
