#include "zarrfs/cli/session.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>

#include "zarrfs/base/machine.h"
#include "zarrfs/cli/catalog.h"
#include "zarrfs/net/trust.h"
#include "zarrfs/report/reports.h"
#include "zarrfs/tree/opening.h"

#define OTHER_DESCRIPTORS 128 /* for the disk cache, the pool, the loops and name lookups */
#define MOST_THREADS 256      /* beside a decoder for each core */

/* Half of a limit is left to libfuse, to libcurl's name lookups and to other programs. */
static unsigned most_threads(unsigned cores)
{
	uint64_t half = zf_usable_threads() / 2;

	return MIN(half, MOST_THREADS + cores);
}

/* Each connection is a descriptor, and the usual soft limit is 1024. */
static void fit_connections(ZfNetOptions *options, ZfLog *log)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
		return;
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });

	uint64_t most = limit.rlim_max - MIN(limit.rlim_max / 2, OTHER_DESCRIPTORS);

	if (options->connections <= most)
		return;
	options->connections = most;
	zf_log(log, ZF_LOG_WARNING,
	       "the limit on open files (ulimit -n) leaves room for only %" PRIu64 " connections",
	       most);
}

static bool names_one_store(const ZfOptions *options)
{
	return !options->is_catalog && !options->dataset.is_browsed &&
	       options->addresses->len == 1 && !zf_is_pattern(options->addresses->pdata[0]);
}

static ZfTree *new_tree(const ZfServices *services, const ZfOptions *options)
{
	static GPtrArray none;
	ZfDatasetSpec root = { .path = g_strdup(""),
		               .addresses = options->is_catalog ? &none : options->addresses,
		               .options = &options->dataset };

	return zf_tree_new(services, &options->engine, zf_reports, options->addresses->pdata[0],
	                   zf_spec_new(&root, services->io));
}

bool zf_session_open(ZfSession *session, const ZfOptions *options, GError **error)
{
	ZfServices *services = &session->services;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN); /* a limit on file sizes is a full disk like any other */
	session->faults = g_ptr_array_new_with_free_func(g_free);
	services->stats = &session->stats;
	services->cores = options->net.cores;
	services->memory = zf_memory_new(options->memory, services->stats);
	services->log = zf_log_new(options->log_level, options->log_file, error);
	services->users = zf_users_new(options->quota);
	if (!services->log || !zf_trust_check_library(error))
		return false;
	services->threads = zf_thread_pool_new(most_threads(services->cores), error);
	if (!services->threads ||
	    ((options->tiers.folder || options->tiers.servers) &&
	     !(services->tiers = zf_tiers_new(&options->tiers, services->threads, services->memory,
	                                      services->stats, services->log, error))))
		return false;

	ZfNetContext context = { .options = options->net,
		                 .memory = services->memory,
		                 .stats = services->stats,
		                 .log = services->log,
		                 .threads = services->threads };

	fit_connections(&context.options, services->log);
	services->compressors =
	        zf_workers_new(services->threads, "zarrfs-deflate", services->cores);
	services->io = zf_io_new(&context);
	services->io->mountpoint = options->dataset.container.mountpoint;
	services->io->has_one_store = names_one_store(options);
	session->tree = new_tree(services, options);
	if (!zf_thread_pool_check(services->threads, error))
		return false;
	return options->is_catalog
	               ? zf_read_catalog(session->tree, options, session->faults, error)
	               : zf_enter_folder(session->tree, session->tree->root, true,
	                                 (ZfCaller){ .user = ZF_DAEMON, .may_block = true }, error);
}

void zf_session_clear(ZfSession *session)
{
	g_clear_pointer(&session->faults, g_ptr_array_unref);
	g_clear_pointer(&session->tree, zf_tree_free);
	g_clear_pointer(&session->services.compressors, zf_workers_free);
	g_clear_pointer(&session->services.io, zf_io_free);
	g_clear_pointer(&session->services.tiers, zf_tiers_free);
	g_clear_pointer(&session->services.threads, zf_thread_pool_free);
	g_clear_pointer(&session->services.users, zf_users_free);
	g_clear_pointer(&session->services.memory, zf_memory_free);
	g_clear_pointer(&session->services.log, zf_log_free);
}
