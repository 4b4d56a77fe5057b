/* The helper processes that zarrfs-grib runs as: at most one for each core, started on demand. */
#include "zarrfs/zarr/codecs/grib.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/machine.h"

typedef struct {
	GPid process; /* 0 while it is not running */
	int socket;
} Helper;

static void end_helper(Helper *helper)
{
	close(helper->socket);
	kill(helper->process, SIGKILL);
	waitpid(helper->process, NULL, 0);
	helper->process = 0;
}

/* It lies beside this program. */
static char *helper_path(void)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(self ? self : "/");

	return g_build_filename(folder, ZF_GRIB_PROGRAM, NULL);
}

static bool start_helper(Helper *helper, GError **error)
{
	g_autofree char *path = helper_path();
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return zf_fail(error, FAILED, "cannot start %s: %s", path, g_strerror(errno));

	bool is_started =
	        g_spawn_async_with_fds(NULL, (char *[]){ path, NULL }, NULL,
	                               G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL, NULL,
	                               NULL, &helper->process, ends[1], ends[1], -1, error);

	helper->socket = ends[0];
	close(ends[1]);
	if (!is_started)
		close(ends[0]);
	return is_started;
}

static bool transfer(const Helper *helper, bool is_sending, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t moved = is_sending ? send(helper->socket, (const char *)data + done,
		                                  size - done, MSG_NOSIGNAL)
		                           : recv(helper->socket, (char *)data + done, size - done,
		                                  MSG_WAITALL);

		if (moved == 0 || (moved < 0 && errno != EINTR))
			return false;
		done += MAX(moved, 0);
	}
	return true;
}

static bool ask(const Helper *helper, const ZfGribRequest *request, const char *message,
                ZfGribReply *reply, void *out)
{
	return transfer(helper, true, request, sizeof *request) &&
	       transfer(helper, true, message, request->message_size) &&
	       transfer(helper, false, reply, sizeof *reply) && reply->count <= request->count &&
	       transfer(helper, false, out, reply->count * request->element_size);
}

/* One that has served before may have been killed since, so a fresh one gets a try too. */
static bool ask_until_fresh(Helper *helper, const ZfGribRequest *request, const char *message,
                            ZfGribReply *reply, void *out, GError **error)
{
	for (bool is_fresh = false; !is_fresh; end_helper(helper)) {
		is_fresh = !helper->process;
		if (is_fresh && !start_helper(helper, error))
			return false;
		if (ask(helper, request, message, reply, out))
			return !*reply->failure ||
			       zf_fail(error, INVALID, "%.*s", (int)sizeof reply->failure,
			               reply->failure);
	}
	return zf_fail(error, INVALID,
	               "ecCodes has crashed or hung on the message, which may be damaged");
}

static GAsyncQueue *idle; /* the helpers that nobody is asking */

static void end_all(void)
{
	for (Helper *helper; (helper = g_async_queue_try_pop(idle)); g_free(helper))
		if (helper->process)
			end_helper(helper);
}

static void *list_idle(void *unused)
{
	idle = g_async_queue_new();
	for (unsigned n = 0; n < zf_usable_cores(); n++)
		g_async_queue_push(idle, g_new0(Helper, 1));
	atexit(end_all);
	return idle;
}

bool zf_grib_ask(const ZfGribRequest *request, const char *message, ZfGribReply *reply, void *out,
                 GError **error)
{
	static GOnce listing = G_ONCE_INIT;
	Helper *helper = g_async_queue_pop(g_once(&listing, list_idle, NULL));
	bool ok = ask_until_fresh(helper, request, message, reply, out, error);

	g_async_queue_push_front(idle, helper);
	return ok;
}

bool zf_grib_check_installed(GError **error)
{
	g_autofree char *path = helper_path();

	return access(path, X_OK) == 0 ||
	       zf_fail(error, UNSUPPORTED,
	               "GRIB needs the program " ZF_GRIB_PROGRAM
	               ", which is built with zarrfs where ecCodes is installed");
}
