/* Chunks that are GRIB messages. Each thread that decodes them keeps a helper process for it. */
#include "zarrfs/zarr/codecs/grib.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "zarrfs/zarr/codecs/kind.h"

#define MOST_BESIDE_VALUES (16 * ZF_MIB)

typedef struct {
	GPid process;
	int socket;
} Helper;

static void end_helper(void *data)
{
	Helper *helper = data;

	close(helper->socket);
	kill(helper->process, SIGKILL);
	waitpid(helper->process, NULL, 0);
	g_free(helper);
}

/* It lies beside this program. */
static char *helper_path(void)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(self ? self : "/");

	return g_build_filename(folder, ZF_GRIB_PROGRAM, NULL);
}

static Helper *start_helper(GError **error)
{
	g_autofree char *path = helper_path();
	Helper helper;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return zf_fail_null(error, FAILED, "cannot start %s: %s", path, g_strerror(errno));

	bool is_started =
	        g_spawn_async_with_fds(NULL, (char *[]){ path, NULL }, NULL,
	                               G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL, NULL,
	                               NULL, &helper.process, ends[1], ends[1], -1, error);

	helper.socket = ends[0];
	close(ends[1]);
	if (!is_started)
		close(ends[0]);
	return is_started ? g_memdup2(&helper, sizeof helper) : NULL;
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
                ZfGribReply *reply, char *out)
{
	return transfer(helper, true, request, sizeof *request) &&
	       transfer(helper, true, message, request->message_size) &&
	       transfer(helper, false, reply, sizeof *reply) &&
	       (*reply->failure ||
	        transfer(helper, false, out, request->count * request->element_size));
}

/* A helper that has served before may have been killed since, so a fresh one gets a try too. */
static bool expand(const ZfCodec *codec, const char *in, size_t in_size, char *out, size_t *size,
                   GError **error)
{
	static GPrivate own = G_PRIVATE_INIT(end_helper);
	ZfGribRequest request = *(const ZfGribRequest *)codec->state;
	ZfGribReply reply = { 0 };

	request.message_size = in_size;
	for (bool is_fresh = false; !is_fresh; g_private_replace(&own, NULL)) {
		is_fresh = !g_private_get(&own);
		if (is_fresh)
			g_private_set(&own, start_helper(error));
		if (!g_private_get(&own))
			return false;
		if (ask(g_private_get(&own), &request, in, &reply, out))
			return !*reply.failure || zf_fail(error, INVALID, "%.*s",
			                                  (int)sizeof reply.failure, reply.failure);
	}
	return zf_fail(error, INVALID,
	               "ecCodes has crashed or hung on the message, which may be damaged");
}

static bool setup(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	const char *variable = zf_json_get_string(settings, "var");
	g_autofree char *path = helper_path();
	ZfGribRequest request = {
		.count = form->size / form->type.size,
		.element_size = form->type.size,
		.field = zf_is(variable, "latitude")    ? ZF_GRIB_LATITUDES
		         : zf_is(variable, "longitude") ? ZF_GRIB_LONGITUDES
		                                        : ZF_GRIB_VALUES,
		.puts_north_first = cJSON_IsTrue(zf_json_get(settings, "north_up")),
		.starts_at_date_line =
		        cJSON_IsTrue(zf_json_get(settings, "adjust_longitude_range")),
	};

	if (!form->exact || form->type.kind != ZF_FLOAT || form->type.size < sizeof(float) ||
	    form->type.big_endian)
		return zf_fail(error, UNSUPPORTED, "it is supported for float32 and float64");
	if (access(path, X_OK) != 0)
		return zf_fail(error, UNSUPPORTED,
		               "GRIB needs the program " ZF_GRIB_PROGRAM
		               ", which is built with zarrfs where ecCodes is installed");
	g_strlcpy(request.variable, variable ? variable : "", sizeof request.variable);
	codec->state = g_memdup2(&request, sizeof request);
	zf_form_compress(form);
	form->size = request.field == ZF_GRIB_VALUES ? 2 * form->size + MOST_BESIDE_VALUES
	                                             : ZF_MAX_CHUNK_BYTES;
	return true;
}

const ZfCodecKind zf_grib_codecs[] = {
	{ "grib", setup, expand },
	{ "gribberish", setup, expand },
	{ NULL },
};
