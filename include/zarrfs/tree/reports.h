/*
 * The files whose text is written when they are opened: those of .zarrfs, and the *answers*. These
 * are unlisted files in every folder outside the views, from which the commands learn about it.
 */
#pragma once

#include "zarrfs/tree/handle.h"

#define ZF_INFO_FILE ".zarrfs-info"
#define ZF_PLAN_FILE ".zarrfs-plan"

typedef struct {
	const char *name;
	char *(*write)(const ZfHandle *handle, ZfCaller caller, GError **error);
	bool is_of_dataset; /* and not of the whole mount */
	bool is_costly;     /* so that stat() does not write it, and gives `size` */
	size_t size;
} ZfReport;

/* NULL if the inode is no report. */
const ZfReport *zf_report_of(uint64_t inode);

/* The inode of an answer in a view directory, or 0. */
uint64_t zf_find_answer(const ZfViewDir *dir, const char *name);
