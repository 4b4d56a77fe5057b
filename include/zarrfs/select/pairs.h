/* Chooses for each valid time the run and the lead that show it. All block. */
#pragma once

#include "zarrfs/select/forecast.h"

/* A run and a lead, by their positions. */
typedef struct {
	double valid, lead; /* in seconds */
	uint32_t run, step;
} ZfPair;

typedef struct {
	const ZfForecast *forecast;
	ZfSearch *search;
	ZfCoordinate *starts, *leads;
	GArray *pairs;

	/* *Late* variables lack lead 0, as sums do, and have pairs of their own. */
	GPtrArray *late; /* stored arrays */
	GArray *late_pairs;
} ZfChooser;

bool zf_chooser_begin(ZfChooser *chooser, const ZfForecast *forecast, ZfSearch *search,
                      GError **error);
void zf_chooser_clear(ZfChooser *chooser);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfChooser, zf_chooser_clear)

/* One lead of each run, or the shortest that is written. The pairs are in order of valid time. */
bool zf_choose_lead(const ZfChooser *chooser, const char *text, GError **error);
bool zf_choose_best(const ZfChooser *chooser, const ZfDataset *subset, GError **error);

static inline ZfPair *zf_pair_at(const GArray *pairs, size_t n)
{
	return &g_array_index(pairs, ZfPair, n);
}
