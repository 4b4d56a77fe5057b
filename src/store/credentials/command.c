/* A command that prints credentials, run within a time limit. */
#include "zarrfs/store/credentials/issuer.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/json.h"

#define LONGEST_ANSWER ZF_MIB
#define COMMAND_SECONDS 60
#define TOKEN_LIFE (20 * G_TIME_SPAN_MINUTE) /* a command may print one that is not new */

static bool read_to_end(int output, GString *answer, gint64 deadline)
{
	char buffer[4 * ZF_KIB];
	ssize_t size = 1;

	while (size > 0 && answer->len <= LONGEST_ANSWER && g_get_monotonic_time() < deadline) {
		if (poll(&(struct pollfd){ output, POLLIN }, 1, 1000) <= 0)
			continue;
		size = read(output, buffer, sizeof buffer);
		g_string_append_len(answer, buffer, MAX(size, 0));
	}
	return size == 0;
}

static int reap(GPid child, gint64 deadline)
{
	int status = -1;

	while (waitpid(child, &status, WNOHANG) == 0) {
		if (g_get_monotonic_time() >= deadline)
			kill(child, SIGKILL);
		g_usleep(2 * G_TIME_SPAN_MILLISECOND);
	}
	return status;
}

GString *zf_command_output(const char *command, GError **error)
{
	g_autoptr(GString) answer = g_string_new(NULL);
	g_auto(GStrv) words = NULL;
	gint64 deadline = g_get_monotonic_time() + COMMAND_SECONDS * G_TIME_SPAN_SECOND;
	g_autoptr(GError) cause = NULL; /* it quotes the word, which may be the token itself */
	int output;
	GPid child;

	if (!g_shell_parse_argv(command, NULL, &words, NULL))
		return zf_fail_null(error, FAILED, "the command's quotes do not match");
	if (!g_spawn_async_with_pipes(NULL, words, NULL,
	                              G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
	                              &child, NULL, &output, NULL, &cause))
		return zf_fail_null(error, FAILED, "the command's first word is no program that %s",
		                    g_error_matches(cause, G_SPAWN_ERROR, G_SPAWN_ERROR_NOENT)
		                            ? "is on the path"
		                            : "can be run");

	bool is_whole = read_to_end(output, answer, deadline);
	int status = reap(child, is_whole ? deadline : 0);

	close(output);
	if (status != 0 || !is_whole)
		return zf_fail_null(error, FAILED, "%s %s", words[0],
		                    WIFEXITED(status) ? "failed" : "did not finish");
	return g_steal_pointer(&answer);
}

static char *token_in(const GString *output)
{
	g_autoptr(cJSON) json = zf_json_parse(output->str, output->len, NULL);

	if (cJSON_IsObject(json))
		return ZF_FIRST_OF(zf_json_get_string(json, "token"),
		                   zf_json_get_string(json, "access_token"),
		                   zf_json_get_string(json, "accessToken"));
	return zf_trimmed(cJSON_IsString(json) ? json->valuestring : output->str);
}

ZfCredentials *zf_token_from_command(const char *command, const char *origin, GError **error)
{
	g_autoptr(GString) output = zf_command_output(command, error);
	g_autofree char *token = output ? token_in(output) : NULL;
	ZfCredentials *credentials =
	        token ? zf_credentials_new(NULL, NULL, token, "its output", error) : NULL;

	if (output && !token)
		return zf_fail_null(error, FAILED, "%s printed no token", origin);
	if (credentials)
		credentials->expires = g_get_real_time() + TOKEN_LIFE;
	g_prefix_error(error, "%s: ", origin);
	return credentials;
}

ZfCredentials *zf_find_commanded_token(const ZfStoreOptions *options, GError **error)
{
	return zf_token_from_command(options->token_command, "--token-command", error);
}
