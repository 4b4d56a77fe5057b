/* What --vars, --sel and their like ask for, before it is held against any dataset. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define ZF_MOST_LISTED 10000 /* values, in one option or folder */

/* One value, or a range. */
typedef struct {
	bool is_single;
	char *from, *to; /* NULL for an open end; a single value is in `from` */
	char *stride;    /* or NULL */
} ZfItem;

/* NAME=ITEM,ITEM,... */
typedef struct {
	char *text; /* as it was written, up to the end of its first item */
	char *name;
	GPtrArray *items;
} ZfTerm;

typedef enum { ZF_ISEL, ZF_SEL, ZF_NEAR, ZF_FORECAST, ZF_RENAME } ZfStepKind;

/* One option or folder. */
typedef struct {
	ZfStepKind kind;
	GPtrArray *terms; /* that of a forecast has only a name, which is the run's */
} ZfStep;

/* Starts as zeros, which selects everything. */
typedef struct {
	char *group;
	GPtrArray *variables; /* paths from the group; NULL for all */
	GPtrArray *steps;     /* each applies to what those before it left; may be NULL */
} ZfSelection;

void zf_selection_clear(ZfSelection *selection);

/* One for each option. All but the first add to what is there. */
typedef bool ZfParseSelection(ZfSelection *selection, const char *text, GError **error);

ZfParseSelection zf_parse_group, zf_parse_vars, zf_parse_isel, zf_parse_sel, zf_parse_near,
        zf_parse_forecast, zf_parse_rename;

static inline const ZfItem *zf_term_first(const ZfTerm *term)
{
	return term->items->pdata[0];
}

/* What its steps call a variable or dimension in the end. Borrowed; NULL gives NULL. */
const char *zf_selection_new_name(const ZfSelection *selection, const char *name);
