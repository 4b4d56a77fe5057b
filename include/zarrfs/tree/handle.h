/*
 * The status and bytes of a mount's files, by inode. Any thread may call in.
 *
 * Only a call that takes a ZfCaller may wait.
 */
#pragma once

#include "zarrfs/tree/inode.h"
#include "zarrfs/tree/operation.h"

typedef struct {
	ZfStat stat;
	int64_t modified; /* of the store's metadata, in seconds since 1970 */
	uint64_t serial;  /* for stat() */
	uint32_t tag;     /* see zf_view_dir_tag() */
	ZfAccess access;
	bool is_report;      /* and so changes */
	bool is_replaceable; /* a refresh gives its name to another inode */
} ZfStatus;

bool zf_tree_stat(ZfTree *tree, uint64_t inode, ZfCaller caller, ZfStatus *status, GError **error);

/* An open file or folder. It keeps its view built, and a report's text as it was. */
typedef struct {
	ZfTree *tree;
	uint64_t inode;
	ZfDatasetDir *folder; /* that it is a part of, or that of its dataset; NULL if unknown */
	ZfViewDir *dir;       /* for a part of a folder, the top if its dataset is open */
	uid_t user;           /* who has opened it */
	const ZfKeyword *keyword; /* if it is the folder of one */
	const ZfReport *report;   /* if it is one, */
	char *text;               /* and once it has been written */
	ZfOperation *operation;   /* or started */
	GPtrArray *names; /* if it is open: a keyword's values, or the folders above the datasets */

	/* Inside a view. */
	ZfCachedView *cached;
	const ZfView *view;
	uint64_t entry;
	ZfReader reader; /* with a `file` of 0 unless it has been opened */
} ZfHandle;

/*
 * A file whose text is written when it is opened. In a list, the answers come first: they are
 * unlisted, in every view directory. The others are in .zarrfs, and the last row has no name.
 */
struct ZfReport {
	const char *name;
	char *(*write)(const ZfHandle *handle, ZfCaller caller, GError **error);

	/* An answer has one of these in its place. */
	cJSON *(*describe)(const ZfQuestion *question, GError **error);
	ZfOperation *(*start)(const ZfQuestion *question, GError **error);
	const char *refused; /* the plural for it, if a mount with --no-views does not give it */

	bool is_of_dataset; /* and not of the whole mount */
	size_t size;        /* if it is known, so that stat() need not write it */
};

/* NULL if the inode is no report. */
const ZfReport *zf_report_of(const ZfTree *tree, uint64_t inode);

/* The first only holds what the inode is in. The second may open, and the third may build. */
ZfHandle *zf_handle_begin(ZfTree *tree, uint64_t inode);
bool zf_handle_enter(ZfHandle *handle, ZfCaller caller, GError **error);
bool zf_handle_complete(ZfHandle *handle, ZfCaller caller, GError **error);

ZfHandle *zf_handle_open(ZfTree *tree, uint64_t inode, ZfCaller caller, GError **error);
void zf_handle_close(ZfHandle *handle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfHandle, zf_handle_close)

ZfStatus zf_handle_status(const ZfHandle *handle);

/* Of an inode in the handle's view directory or folder. */
uint64_t zf_handle_serial(const ZfHandle *handle, uint64_t inode);

/* The `plan` of a ZfReadSpec. The range must be inside the file. */
void zf_handle_plan_read(const ZfHandle *handle, uint64_t offset, size_t size, char *out,
                         GArray *outputs);

/* Whether reading the range would start a download. */
bool zf_handle_would_download(const ZfHandle *handle, uint64_t offset, size_t size);

/* The next offset in a hole or in data, from one inside the file. */
uint64_t zf_handle_seek(const ZfHandle *handle, uint64_t offset, bool hole);
