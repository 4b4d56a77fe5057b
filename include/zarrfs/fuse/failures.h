/*
 * Why a call on the mount has failed. The kernel passes on only an errno, so the latest errors are
 * kept by caller, who asks with an ioctl on any open file. Any thread may call in.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/ioctl.h>

typedef struct {
	int code; /* a ZfErrorCode */
	char message[8000];
} ZfFailure;

/* Fails with ENODATA if none of this thread's calls has failed since it last asked. */
#define ZF_TAKE_FAILURE _IOR('z', 1, ZfFailure)

/* Starts as zeros. */
typedef struct {
	GMutex lock;
	GQueue latest; /* oldest first; g_free() frees each */
} ZfFailures;

void zf_failures_add(ZfFailures *failures, uid_t user, pid_t thread, const GError *error);
bool zf_failures_take(ZfFailures *failures, uid_t user, pid_t thread, ZfFailure *failure);
