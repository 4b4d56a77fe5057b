#include "zarrfs/store/credentials/token_command.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/json.h"
#include "zarrfs/base/util.h"
#include "zarrfs/store/credentials/command.h"
#include "zarrfs/store/store.h"

#define TOKEN_LIFE (20 * G_TIME_SPAN_MINUTE) /* a command may print one that is not new */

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

ZfCredentials *zf_find_commanded_token(const void *context, GError **error)
{
	return zf_token_from_command(((const ZfStoreOptions *)context)->token_command,
	                             "--token-command", error);
}
