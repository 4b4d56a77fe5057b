/*
 * What the command line, or one section of a catalogue, asks to have shown: addresses with their
 * options. Counted, and immutable but for being withdrawn. Any thread may call in.
 */
#pragma once

#include "zarrfs/container/container.h"
#include "zarrfs/join/options.h"
#include "zarrfs/store/pattern.h"
#include "zarrfs/view/view.h"

/* What the files show, and the kernel enforces. */
typedef struct {
	uint64_t owner, group, umask;
} ZfAccess;

typedef struct {
	ZfStoreOptions store;
	ZfContainerOptions container;
	ZfViewOptions view;
	ZfAccess access;
	ZfOverlap overlap;
	bool is_browsed, no_views;
	char *stack;      /* the name of a new dimension, or NULL */
	char *expected;   /* fingerprint, or NULL */
	uint64_t refresh; /* microseconds, or 0 */
} ZfDatasetOptions;

typedef struct {
	char *path;           /* first, to sort by; of its folder: empty, or ending with a slash */
	GPtrArray *addresses; /* none for the root of a catalogue */
	const ZfDatasetOptions *options;
	char *definition; /* the text that it was made from, or NULL */
	GError *fault;    /* in that text, or NULL */
	void *owner;      /* of the addresses and the options, or NULL if they outlive the mount */
	GDestroyNotify free_owner;

	/* Its own. */
	ZfRoots *roots;
	char *server; /* of its first address, by which threads are shared out; never shown */
	atomic_bool is_withdrawn; /* from its catalogue */
} ZfDatasetSpec;

/* Takes what the model points to. g_atomic_rc_box_acquire() adds a reference. */
ZfDatasetSpec *zf_spec_new(const ZfDatasetSpec *model, ZfIo *io);
void zf_spec_unref(void *spec);

/* Blocks. The stores that its addresses and patterns name at present, as ZfMatchedAddress. */
GPtrArray *zf_spec_match(const ZfDatasetSpec *spec, GError **error);
