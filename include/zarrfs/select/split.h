/* One dimension in files: by year, month or day, or of so many steps. Immutable. */
#pragma once

#include "zarrfs/select/subset.h"

typedef struct {
	char *dimension;
	char *prefix; /* of the files' names */
	uint64_t length, count;
	uint64_t steps;   /* of a file, or 0 if they go by date */
	int fields;       /* of a date that tell files apart: 1 for years, up to 3 for days */
	GArray *dated;    /* the files that go by date, earliest first */
	bool sizes_vary;  /* among files of one length */
	size_t footprint; /* in memory */
} ZfSplit;

/* "time=month" or "time=744,prefix=a_". Blocks for the coordinate. */
ZfSplit *zf_split_new(const ZfDataset *dataset, const char *text, ZfSearch *search, GError **error);
void zf_split_free(ZfSplit *split);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfSplit, zf_split_free)

/* "2020-06.nc" or "0744-1487.nc", so that names sort as the files do. */
char *zf_split_name(const ZfSplit *split, uint64_t file);
bool zf_split_find(const ZfSplit *split, const char *name, uint64_t *file);

/* Its positions along the dimension. */
ZfSegment zf_split_steps(const ZfSplit *split, uint64_t file);

/* The splits by date that a dataset offers, as their names. */
GPtrArray *zf_list_splits(const ZfDataset *dataset, ZfSearch *search, GError **error);

/* `subset` is one like that which the split was made from. */
void zf_split_apply(const ZfSplit *split, uint64_t file, ZfDataset *subset);
