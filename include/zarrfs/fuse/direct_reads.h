/*
 * The direct reads that are under way, and a thread that answers those whose reader was killed.
 *
 * The kernel holds such a reader until it has an answer, which in an outage takes --timeout. FUSE's
 * interrupts do not serve: a read gets only one, for any signal, and EINTR would fail programs that
 * have a timer. Any thread may call in.
 */
#pragma once

#include <fuse_lowlevel.h>
#include <glib.h>

typedef struct {
	fuse_req_t request;
	pid_t thread;
	uint64_t number;
	GList link;
} ZfDirectRead;

typedef struct ZfDirectReads ZfDirectReads;

ZfDirectReads *zf_direct_reads_new(void);
void zf_direct_reads_free(ZfDirectReads *reads);

void zf_direct_reads_add(ZfDirectReads *reads, ZfDirectRead *read, fuse_req_t request);

/* The request, which is then the caller's to answer; or NULL if it has been answered. */
fuse_req_t zf_direct_reads_remove(ZfDirectReads *reads, ZfDirectRead *read);
