/*
 * Opens many stores with one set of options. Those in one bucket, or on one web server, go through
 * one store for its root, and so share its credentials and what is known of the link to it. Any
 * thread may call in.
 */
#pragma once

#include "zarrfs/store/store.h"

typedef struct ZfRoots {
	const ZfStoreOptions *options;
	ZfIo *io;

	GMutex lock;
	GHashTable *by_address;
} ZfRoots;

/* Borrows the options. */
ZfRoots *zf_roots_new(const ZfStoreOptions *options, ZfIo *io);

/* After its stores. */
void zf_roots_free(ZfRoots *roots);

/* As zf_store_open(). */
ZfStore *zf_roots_open(ZfRoots *roots, const char *text, GError **error);
