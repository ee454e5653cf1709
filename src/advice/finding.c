#include "advice/finding.h"

void drop_findings(findings_t *findings)
{
	vec_each (finding, findings) {
		free(finding->subject);
		free(finding->evidence);
	}
	vec_free(findings);
}
