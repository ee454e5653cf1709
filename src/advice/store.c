#include "advice/store.h"

void findings_store(const findings_t *findings, struct profile *profile, int64_t run)
{
	vec_each (finding, findings)
		profile_write(profile, "INSERT INTO advice VALUES (?, ?, ?, ?, ?, ?, ?)", run, finding->kind,
			      finding->subject, finding->occurrences, finding->saving_s, finding->evidence,
			      finding->remedy);
}
