/* What --vars, --sel and their like ask for, before it is held against any dataset. */
#pragma once

#include "zarrfs/array/dataset.h"
#include "zarrfs/select/search.h"

#define ZF_MOST_LISTED 10000 /* values, in one option or folder */
#define ZF_MOST_IN_FILE 1000000
#define ZF_RANGE_FORM "DIMENSION=VALUE or DIMENSION=FROM..TO"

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
	bool is_from_file; /* and so a list, even of one item */
} ZfTerm;

typedef struct ZfStep ZfStep;

typedef struct {
	bool (*apply)(ZfDataset *subset, const ZfStep *step, ZfSearch *search, GError **error);
	GDestroyNotify free_data;
	const char *form; /* of a term, for messages */
	bool takes_ranges, takes_indices;
	bool takes_files; /* an item "@FILE" stands for that file's lines */
	bool renames;     /* each term's name to its one item */
} ZfStepKind;

/* One option or folder. */
struct ZfStep {
	const ZfStepKind *kind;
	GPtrArray *terms;
	void *data; /* of its kind's own, or NULL */
};

/* Starts as zeros, which selects everything. */
typedef struct {
	char *group;
	GPtrArray *variables; /* paths from the group; NULL for all */
	GPtrArray *steps;     /* each applies to what those before it left; may be NULL */

	/* For options alone, since a folder's name must never make the daemon open a file. */
	const char *base; /* where relative paths start; NULL while no file may be read */
	bool has_read_files;

	GString *text; /* as options, for an export's history; may be NULL */
} ZfSelection;

void zf_selection_clear(ZfSelection *selection);

/* One for each row of kinds.h. All but that of a group add to what is there. */
typedef bool ZfParseSelection(ZfSelection *selection, const char *text, GError **error);

/* For parsers: these add a step of a list of terms, or of one term that is only a name. */
bool zf_selection_add_terms(ZfSelection *selection, const ZfStepKind *kind, const char *text,
                            GError **error);
const ZfTerm *zf_selection_add_name(ZfSelection *selection, const ZfStepKind *kind,
                                    const char *text);

void zf_selection_add_data(ZfSelection *selection, const ZfStepKind *kind, void *data);

/* Likewise for parsers: the UTF-8 text of a file, without a byte-order mark. */
char *zf_selection_read_file(ZfSelection *selection, const char *path, GError **error);

/* Adds an option or a folder to its `text`. */
void zf_selection_note(ZfSelection *selection, const char *name, const char *value);

/* Says which term an error is about, and returns false. */
bool zf_fail_in_term(const ZfTerm *term, GError **error);

static inline const ZfItem *zf_term_first(const ZfTerm *term)
{
	return term->items->pdata[0];
}

/* What its steps call a variable or dimension in the end. Borrowed; NULL gives NULL. */
const char *zf_selection_new_name(const ZfSelection *selection, const char *name);
