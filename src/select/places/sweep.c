/*
 * The sphere is cut into bands, and each band into buckets, about `reach` wide. A place is put in
 * all buckets within its reach, so that a cell has to look in only its own.
 */
#include "zarrfs/select/places/sweep.h"

#include <math.h>

#include "zarrfs/base/util.h"

typedef struct {
	guint place, next; /* `next` counts from 1, and is 0 at the end */
} Entry;

typedef struct {
	double reach;       /* in degrees */
	GHashTable *firsts; /* by bucket: its first entry, counted likewise */
	GArray *entries;
	int64_t band, columns; /* that was last asked for, and how many buckets it has */
} Buckets;

static int64_t band_of(const Buckets *buckets, double latitude)
{
	return (int64_t)((CLAMP(latitude, -90, 90) + 90) / buckets->reach);
}

static void enter_band(Buckets *buckets, int64_t band)
{
	if (band == buckets->band)
		return;

	double middle = ((double)band + 0.5) * buckets->reach - 90;

	buckets->band = band;
	buckets->columns = (int64_t)MAX(360 * cos(zf_radians(middle)) / buckets->reach, 1);
}

static int64_t column_of(const Buckets *buckets, double longitude)
{
	return (int64_t)floor(longitude / 360 * (double)buckets->columns);
}

static void *key_of(const Buckets *buckets, int64_t column)
{
	return GSIZE_TO_POINTER((uint64_t)buckets->band << 32 |
	                        (column % buckets->columns + buckets->columns) % buckets->columns);
}

static guint hash_key(const void *key)
{
	return zf_hash_mix(GPOINTER_TO_SIZE(key));
}

static void add_place(Buckets *buckets, ZfPlace place, guint number)
{
	double across = zf_longitudes_within(place, buckets->reach);

	for (int64_t band = band_of(buckets, place.latitude - buckets->reach);
	     band <= band_of(buckets, place.latitude + buckets->reach); band++) {
		enter_band(buckets, band);

		int64_t west = column_of(buckets, place.longitude - across),
		        east = MIN(column_of(buckets, place.longitude + across),
		                   west + buckets->columns - 1);

		for (int64_t column = west; column <= east; column++) {
			void *key = key_of(buckets, column);
			Entry entry = { number, GPOINTER_TO_UINT(g_hash_table_lookup(
				                        buckets->firsts, key)) };

			g_array_append_val(buckets->entries, entry);
			g_hash_table_insert(buckets->firsts, key,
			                    GUINT_TO_POINTER(buckets->entries->len));
		}
	}
}

void zf_sweep(const ZfGrid *grid, const ZfPlace *places, ZfNearest *nearest, size_t count,
              double reach)
{
	g_autoptr(GHashTable) firsts = g_hash_table_new(hash_key, NULL);
	g_autoptr(GArray) entries = g_array_new(false, false, sizeof(Entry));
	Buckets buckets = { zf_degrees(reach), firsts, entries, .band = -1, .columns = 1 };

	for (size_t i = 0; i < count; i++)
		if (isinf(nearest[i].distance))
			add_place(&buckets, places[i], i);
	for (uint64_t cell = 0, size = zf_array_size(grid->array); cell < size; cell++) {
		ZfPlace own = zf_grid_place(grid, cell);

		if (isnan(own.latitude))
			continue;
		enter_band(&buckets, band_of(&buckets, own.latitude));
		for (guint at = GPOINTER_TO_UINT(g_hash_table_lookup(
		             firsts, key_of(&buckets, column_of(&buckets, own.longitude))));
		     at; at = g_array_index(entries, Entry, at - 1).next) {
			guint i = g_array_index(entries, Entry, at - 1).place;
			double least = MIN(nearest[i].distance, reach);
			double distance =
			        zf_radians(fabs(own.latitude - places[i].latitude)) < least
			                ? zf_place_distance(own, places[i])
			                : INFINITY;

			if (distance < least && zf_grid_has_place(grid, cell))
				nearest[i] = (ZfNearest){ cell, distance };
		}
	}
}
