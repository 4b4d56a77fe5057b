#include "zarrfs/fuse/mount.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/fuse/device.h"
#include "zarrfs/fuse/negotiation.h"
#include "zarrfs/fuse/open_file.h"

#define LEAST_WORKERS 10

struct ZfMount {
	ZfFileSystem system;
	struct fuse_session *session;
	ZfRefresher *refresher;
	pthread_t server; /* runs libfuse's loop */
	bool is_mounted;
};

static struct fuse_session *new_session(ZfFileSystem *system, const char *source,
                                        const GPtrArray *fuse_options)
{
	g_autofree char *printable = zf_printable(source);
	g_autofree char *name = g_strdup_printf("fsname=%.1000s", printable);
	struct fuse_args arguments = FUSE_ARGS_INIT(0, NULL);
	struct fuse_lowlevel_ops operations = zf_operations;
	char *list = NULL;

	zf_refuse_writing(&operations);
	fuse_opt_add_opt(&list, "ro,nosuid,nodev,default_permissions,subtype=zarrfs");
	fuse_opt_add_opt_escaped(&list, name);
	ZF_EACH (char, option, fuse_options)
		fuse_opt_add_opt_escaped(&list, option);
	fuse_opt_add_arg(&arguments, "zarrfs");
	fuse_opt_add_arg(&arguments, "-o");
	fuse_opt_add_arg(&arguments, list);

	struct fuse_session *session =
	        fuse_session_new(&arguments, &operations, sizeof operations, system);

	fuse_opt_free_args(&arguments);
	free(list);
	return session;
}

ZfMount *zf_mount_new(ZfTree *tree, const char *source, const char *mountpoint,
                      const GPtrArray *fuse_options, bool lacks_namespace, GError **error)
{
	g_autoptr(ZfMount) mount = g_new0(ZfMount, 1);
	g_autofree char *absolute = zf_is_fuse_descriptor(mountpoint) ? g_strdup(mountpoint)
	                                                              : realpath(mountpoint, NULL);

	mount->system = (ZfFileSystem){
		.tree = tree,
		.readahead.by_inode = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.waiting = zf_waiting_new(tree->services.threads),
		.open_files = g_hash_table_new_full(NULL, NULL, zf_open_file_unref, NULL),
	};
	g_mutex_init(&mount->system.lock);
	g_mutex_init(&mount->system.readahead.lock);
	mount->refresher = zf_refresher_new(tree);
	if (!zf_thread_pool_check(tree->services.threads, error))
		return NULL;
	mount->session = new_session(&mount->system, source, fuse_options);
	if (!mount->session)
		return zf_fail_null(error, USAGE, "libfuse refused the -o options");
	mount->is_mounted = absolute && fuse_set_signal_handlers(mount->session) == 0 &&
	                    fuse_session_mount(mount->session, absolute) == 0;
	if (!mount->is_mounted) {
		zf_fail_to_mount(mountpoint, lacks_namespace, error);
		return NULL;
	}
#if !ZF_FUSE_HAS_ALL_FLAGS
	if (!zf_negotiate(mount->session, &mount->system.can_map_direct, error))
		return NULL;
#endif
	return g_steal_pointer(&mount);
}

/*
 * Has the kernel forget surplus folders, each of which waits for the lookups beside it. And libfuse
 * sleeps through a signal that finds another thread than its own, so that is sent again.
 */
static void after_sweep(void *context, GPtrArray *surplus)
{
	ZfMount *mount = context;

	ZF_EACH (ZfName, name, surplus)
		if (!mount->system.tree->services.io->context.is_stopped)
			fuse_lowlevel_notify_inval_entry(mount->session, name->folder, name->name,
			                                 strlen(name->name));
	if (fuse_session_exited(mount->session))
		/* NOLINTNEXTLINE(bugprone-bad-signal-to-kill-thread): it has a handler */
		pthread_kill(mount->server, SIGTERM);
}

/* The workers copy every cached byte, so each core needs one. Before 3.12 they have no limit. */
static int run_workers(struct fuse_session *session, unsigned count)
{
#if FUSE_USE_VERSION >= 312
	struct fuse_loop_config *workers = fuse_loop_cfg_create();

	fuse_loop_cfg_set_max_threads(workers, count);

	int status = fuse_session_loop_mt(session, workers);

	fuse_loop_cfg_destroy(workers);
	return status;
#else
	return fuse_session_loop_mt(session,
	                            &(struct fuse_loop_config){ .max_idle_threads = count });
#endif
}

bool zf_mount_serve(ZfMount *mount, ZfReadCatalog *read_catalog, const void *catalog,
                    GError **error)
{
	mount->server = pthread_self();
	zf_refresher_start(mount->refresher, &(ZfRefresherCalls){ .read_catalog = read_catalog,
	                                                          .catalog = catalog,
	                                                          .after_sweep = after_sweep,
	                                                          .context = mount });

	int status =
	        run_workers(mount->session, MAX(mount->system.tree->services.cores, LEAST_WORKERS));

	return status >= 0 ||
	       zf_fail(error, FAILED, "the FUSE session failed: %s", g_strerror(-status));
}

/* The refresher may be waiting in the kernel for a lookup that the workers have left unread. */
static void stop_refresher(ZfMount *mount)
{
	struct fuse_buf request = { 0 };

	while (!zf_refresher_stop(mount->refresher)) {
		struct pollfd device = { fuse_session_fd(mount->session), POLLIN };

		fuse_session_reset(mount->session);
		if (poll(&device, 1, 0) == 1 && device.revents == POLLIN &&
		    fuse_session_receive_buf(mount->session, &request) > 0)
			fuse_session_process_buf(mount->session, &request);
		else
			g_usleep(G_TIME_SPAN_MILLISECOND);
	}
	free(request.mem);
}

/* Whatever may still reply has to end before the session does. */
void zf_mount_free(ZfMount *mount)
{
	zf_io_stop(mount->system.tree->services.io);
	stop_refresher(mount);
	zf_thread_pool_await_calls(mount->system.tree->services.threads);
	zf_waiting_stop(mount->system.waiting);
	g_hash_table_destroy(mount->system.open_files);
	zf_tree_free(mount->system.tree);
	g_hash_table_destroy(mount->system.readahead.by_inode);
	zf_waiting_free(mount->system.waiting);
	if (mount->is_mounted)
		fuse_session_unmount(mount->session);
	if (mount->session) {
		fuse_remove_signal_handlers(mount->session);
		fuse_session_destroy(mount->session);
	}
	g_queue_clear_full(&mount->system.failures.latest, g_free);
	g_mutex_clear(&mount->system.readahead.lock);
	g_mutex_clear(&mount->system.lock);
	g_free(mount);
}
