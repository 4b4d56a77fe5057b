#include "zarrfs/store/credentials/google_chain.h"

#include "zarrfs/store/credentials/aws_chain.h"
#include "zarrfs/store/credentials/google_issuers.h"
#include "zarrfs/store/credentials/token_command.h"
#include "zarrfs/store/store.h"

/* A login that has lapsed must not keep anyone from a public bucket. */
static ZfCredentials *application_default(void)
{
	GError *failure = NULL;
	ZfCredentials *credentials = zf_google_token_from_file(&failure);

	if (!credentials && !failure)
		credentials = zf_google_token_from_instance(&failure);
	g_prefix_error(
	        &failure,
	        "Google's login has failed, which \"gcloud auth application-default login\" may cure: ");
	return credentials ? credentials : zf_credentials_none(&failure);
}

/* Amazon's keys are never sent to Google unasked. */
ZfCredentials *zf_google_find_credentials(const void *context, GError **error)
{
	const ZfStoreOptions *options = context;

	if (options->no_sign_request || options->profile)
		return zf_aws_find_credentials(options, error);
	if (options->token_command)
		return zf_find_commanded_token(options, error);

	g_autoptr(ZfCredentials) keys =
	        zf_credentials_new(g_getenv("GS_ACCESS_KEY_ID"), g_getenv("GS_SECRET_ACCESS_KEY"),
	                           NULL, "the environment", error);

	if (!keys)
		return NULL;
	keys->is_fixed = true;
	return keys->access_key ? g_steal_pointer(&keys) : application_default();
}
