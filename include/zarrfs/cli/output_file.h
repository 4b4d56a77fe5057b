/*
 * A file or a Zarr store that appears whole or not at all. It is written under a temporary name
 * beside its own, which goes after a failure, and before SIGINT, SIGTERM or SIGHUP ends the
 * process.
 */
#pragma once

#include <glib.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts as zeros, and must not move. */
typedef struct {
	char *path;
	char *temporary; /* once it has been made */
	bool may_replace, is_store, is_watched;
	int descriptor; /* of the file, or of the store's folder */
	sigset_t signals;
	pthread_t watcher; /* not of the pool, whose threads have to inherit the blocked signals */
} ZfOutputFile;

/* Call before there is any other thread, so that none of them takes those signals. */
bool zf_output_file_open(ZfOutputFile *output, const char *path, bool may_replace, bool is_store,
                         GError **error);
void zf_output_file_clear(ZfOutputFile *output);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfOutputFile, zf_output_file_clear)

/* For a store. The path is relative, and has no "..". */
bool zf_output_file_add(const ZfOutputFile *output, const char *path, const char *bytes,
                        size_t size, GError **error);

/* UINT64_MAX if the file system does not say. */
uint64_t zf_output_file_room(const ZfOutputFile *output);

/* Gives it its name, once it is on the disk. */
bool zf_output_file_commit(ZfOutputFile *output, GError **error);
