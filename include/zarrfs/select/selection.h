/* What --group, --vars, --isel and --sel ask for, before it is held against any dataset. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
	char *item; /* as it was written */
	char *dimension;
	bool is_by_index, is_single;
	char *from, *to; /* NULL for an open end; a single value is in `from` */
} ZfRange;

/* Starts as zeros, which selects everything. */
typedef struct {
	char *group;
	GPtrArray *variables; /* paths from the group; NULL for all */
	GPtrArray *ranges;    /* each narrows what those before it left; may be NULL */
} ZfSelection;

void zf_selection_clear(ZfSelection *selection);

/* One for each option. All but the first add to what is there. */
typedef bool ZfParseSelection(ZfSelection *selection, const char *text, GError **error);

ZfParseSelection zf_parse_group, zf_parse_vars, zf_parse_isel, zf_parse_sel;
