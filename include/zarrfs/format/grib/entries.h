/* An *inventory* says where fields lie: ZfGribEntries in the order of zf_inventory_new(). */
#pragma once

#include "zarrfs/zarr/codecs/grib.h"

typedef struct {
	ZfGribField field;
	uint64_t offset, length; /* of its message */
	uint32_t file;
	uint16_t number; /* in its message */
	uint16_t is_wide;
} ZfGribEntry;

typedef struct {
	const ZfGribEntry *at, *end;
} ZfGribEntries;

/* Takes a GArray of ZfGribEntry, and sorts it by the members of the field, then by their places. */
GBytes *zf_inventory_new(GArray *entries);

ZfGribEntries zf_inventory_all(GBytes *inventory);

/* Those of the field's quantity, levels, run and lead. */
ZfGribEntries zf_inventory_find(GBytes *inventory, const ZfGribField *field);

/* Takes the first *twins* off a list: the entries that differ at most in their periods. */
ZfGribEntries zf_take_twins(ZfGribEntries *entries);

bool zf_fields_equal(const ZfGribField *one, const ZfGribField *other);

/* A key for all fields that ecCodes would name alike: its quantity, levels and grid. */
GBytes *zf_field_kind(const ZfGribField *field);

/* A table with those keys, which it owns. */
GHashTable *zf_kind_table_new(GDestroyNotify free_value);

/* Asks ecCodes about a head. Both block. */
bool zf_head_identify(GBytes *head, ZfGribField *field, GError **error);
struct cJSON *zf_head_describe(GBytes *head, ZfGribQuestion question, GError **error);
