/*
 * A file that appears whole or not at all. It is written under a temporary name beside its own,
 * which goes after a failure, and before SIGINT, SIGTERM or SIGHUP ends the process.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct ZfOutputFile ZfOutputFile;

/* Call before there is any other thread, so that none of them takes those signals. */
ZfOutputFile *zf_output_file_new(const char *path, bool may_replace, GError **error);
void zf_output_file_free(ZfOutputFile *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfOutputFile, zf_output_file_free)

int zf_output_file_descriptor(const ZfOutputFile *output);

/* UINT64_MAX if the file system does not say. */
uint64_t zf_output_file_room(const ZfOutputFile *output);

/* Gives it its name, once it is on the disk. */
bool zf_output_file_commit(ZfOutputFile *output, GError **error);
