/*
 * The view directories that are in use, by number and by path. Any thread may call in.
 *
 * A view directory is held by the kernel's inodes in it, by the view directories below it and by
 * handles; the current generation's top is held by its dataset's folder.
 */
#pragma once

#include "zarrfs/tree/view_dir.h"

typedef struct ZfDirTable ZfDirTable;

ZfDirTable *zf_dir_table_new(ZfMemory *memory);

/* Frees every view directory, held or not. */
void zf_dir_table_free(ZfDirTable *table);

/* Fails while the view directories take more than their share of memory. */
bool zf_dir_table_check_room(ZfDirTable *table, GError **error);

typedef struct {
	uint64_t folder;
	char name[];
} ZfName;

/* To a list that frees them with g_free(). */
void zf_add_name(GPtrArray *names, uint64_t folder, const char *name);

/* Adds the oldest view directories, for the kernel to forget long before there is no room. */
void zf_dir_table_add_surplus(ZfDirTable *table, GPtrArray *names);

/* These return a view directory that is held once more, or NULL. */
ZfViewDir *zf_dir_table_hold(ZfDirTable *table, uint64_t number);
ZfViewDir *zf_dir_table_find(ZfDirTable *table, const ZfViewDir *parent, const char *path);

/* Takes the view directory. If another thread has added its twin meanwhile, that is returned. */
ZfViewDir *zf_dir_table_add(ZfDirTable *table, ZfViewDir *dir);

void zf_dir_table_release(ZfDirTable *table, uint64_t number, uint64_t count);

/* For one thread only. The first returns those that nothing holds or can find any more. */
GPtrArray *zf_dir_table_retire_unused(ZfDirTable *table);
void zf_dir_table_discard(ZfDirTable *table, ZfViewDir *retired);
