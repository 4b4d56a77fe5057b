/*
 * A place where entries outlast a mount, and that other daemons may share: a folder or a pool.
 *
 * Every call may block, and comes from one of a few threads. A claim says that someone is
 * downloading an entry. It only saves work, so it need not be exact.
 */
#pragma once

#include "zarrfs/base/memory.h"
#include "zarrfs/base/workers.h"

#define ZF_CLAIM_SECONDS 10 /* after which a claim that is not renewed has expired */

typedef struct ZfTier ZfTier;

typedef struct {
	const char *name;
	uint64_t most;   /* bytes that an entry to get may have */
	GBytes *entry;   /* to put; or that was got, and NULL for a miss */
	bool is_refused; /* someone else has the claim; or the entry is too large to keep or get */
} ZfTierCall;

typedef enum { ZF_GET, ZF_PUT, ZF_REMOVE, ZF_CLAIM, ZF_RENEW, ZF_RELEASE } ZfVerb;

typedef struct {
	const char *option; /* for messages */
	bool (*run)(ZfTier *tier, ZfVerb verb, ZfTierCall *call, GError **error);
	void (*free)(ZfTier *tier);
} ZfTierKind;

struct ZfTier {
	const ZfTierKind *kind;
	ZfMemory *memory;
	_Atomic uint64_t size; /* a folder's, once it has been reached; otherwise 0 */
};

/*
 * Neither touches its medium yet, so one that is down does not keep a mount from starting. A size
 * of 0 is the one that the folder was last given.
 */
ZfTier *zf_disk_new(const char *folder, uint64_t size, bool is_shared, ZfThreadPool *threads,
                    ZfMemory *memory);
ZfTier *zf_memcached_new(const char *servers, ZfMemory *memory, GError **error);
