// What is masked in a command line, and what is left.
#include "base/memory.h"
#include "base/scope.h"
#include "base/secrets.h"
#include "unit.h"

static void secrets_are_masked(void **state)
{
	static const char *const cases[][2] = {
		{ "app --password=x1 in.txt", "app --password=*** in.txt" },
		{ "app --db-password x1 -v", "app --db-password *** -v" },
		{ "app -token -x1", "app -token ***" },
		{ "app '--api-key=x1 x2' a", "app '--api-key=***' a" },
		{ "app --secret 'x1 '\\''x2'", "app --secret '***'" },
		{ "env PGPASSWORD=x1 AWS_SECRET_ACCESS_KEY=x2 A=1 app",
		  "env PGPASSWORD=*** AWS_SECRET_ACCESS_KEY=*** A=1 app" },
		{ "java -Ddb.userPass=x1 --opt=accessToken=x2",
		  "java -Ddb.userPass=*** --opt=accessToken=***" },
		{ "app --db=postgres://me:x/1@x2@host:5432/db", "app --db=postgres://me:***@host:5432/db" },
		{ "git clone https://x1@host/repo", "git clone https://***@host/repo" },
		{ "app 'me:x1@tcp(host)/db'", "app 'me:***@tcp(host)/db'" },
		{ "app 'https://host/?a=1&sig=x1&b=2&api_key=x2'",
		  "app 'https://host/?a=1&sig=***&b=2&api_key=***'" },
		{ "curl -H 'Authorization: Basic x1' -u me:x2", "curl -H 'Authorization: ***' -u ***" },
		{ "mysql -px1 -p db", "mysql -p*** -p db" },
		{ "sshpass -p x1 ssh host", "sshpass -p *** ssh host" },
		{ "app -p 80 -u me -p x1 -px2", "app -p 80 -u me -p *** -p***" },
		{ "curl -su me:x1 --proxy-user me:x2 -b id=x3 url",
		  "curl -su *** --proxy-user *** -b *** url" },
		{ "app --masterauth x1 --signingkey=x2 ROOTPW=x3",
		  "app --masterauth *** --signingkey=*** ROOTPW=***" },
		{ "app postgres://me:x1", "app postgres://me:***" },
		{ "sql 'CREATE USER a IDENTIFIED BY x1'", "sql 'CREATE USER a IDENTIFIED BY ***'" },
		{ "sh -c 'cd a;mysql -px1'", "sh -c 'cd a;mysql -p***'" },
		{ "bash -ec 'PGPASSWORD=x1 psql db'", "bash -ec 'PGPASSWORD=*** psql db'" },
		{ "redis-cli AUTH x1", "redis-cli AUTH ***" },
		{ "sh -c 'cd a; app --token \"x1 x2\" | wc'",
		  "sh -c 'cd a; app --token '\\''***'\\'' | wc'" },
		{ "psql 'host=h password = x1'", "psql 'host=h password = ***'" },
		{ "app '{\"user\": \"me\", \"password\": \"x1\"}'",
		  "app '{\"user\": \"me\", \"password\": '\\''***'\\'''" },
		{ "app --tokens=x1,x2 --api-keys x3 API_KEYS=1234567890123 --max-tokens=5",
		  "app --tokens=*** --api-keys *** API_KEYS=*** --max-tokens=5" },
		{ "sqlplus scott/x1@db @run.sql", "sqlplus scott/***@db @run.sql" },
		{ "expdp userid=c##me/x:1@x2@//10.0.0.1:1521/db",
		  "expdp userid=c##me/***@//10.0.0.1:1521/db" },
		{ "app https://host/a/ghp_0123456789abcdefghij/b", "app https://host/a/***/b" },
		{ "app -tghr_0123456789abcdefghij run-xoxa-0123456789abcdefghij", "app -t*** run-***" },
		{ "app id_AKIA0123456789ABCDEF a.github_pat_0123456789", "app id_*** a.***" },
		{ "app /a%20sk-0123456789abcdefghij /jwt-eyJ0eXAiOiJKV1QifQ.eyJhIjoxfQ.x1/b",
		  "app /a%20*** /jwt-***/b" },
		{ "app https://hooks.slack.com/services/T0/B0/x1", "app https://hooks.slack.com/***" },
		{ "app --to=https://discord.com/api/webhooks/1/x1?wait=1",
		  "app --to=https://discord.com/api/webhooks/***?wait=1" },
		{ "app ghp_0123456789abcdefghij", "app ***" },
		{ "app '-----BEGIN PRIVATE KEY----- x1'", "app '***'" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		scoped(mem) char *masked = secrets_mask(cases[i][0]);
		assert_string_equal(masked, cases[i][1]);
	}
}

static void the_rest_is_left_as_it_is(void **state)
{
	static const char *const lines[] = {
		"./tokenizer --max-tokens 5 --author me --keyspace=k --key-size=256 --monkey=1",
		"app --password-file /run/a --no-password in.txt --password --verbose --bypass on",
		"app --tokens=512 --num-keys 1000000 --keys-file k --passes all",
		"app task-0123456789abcdefghij keyJoinsOfTheLargestTable",
		"app actions/cache@v4 icons/a@2x.png node_modules/@a/b ./a@b /a/b@c a/b/c@d",
		"mkdir -p a && cp -a a b",
		"./password in.txt secret.txt out.txt",
		"app https://host:8080/a?b=1 https://host/@scope me@host:dir 'Token::next'",
		"sh -c 'echo  \"it'\\''s\" \\' ",
		"app tcp://host:80 http://[fe80::a]:80 ssh://host:dir/file",
		"it can't be read",
	};
	for (size_t i = 0; i < COUNT_OF(lines); i++) {
		scoped(mem) char *masked = secrets_mask(lines[i]);
		assert_string_equal(masked, lines[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(secrets_are_masked),
					    cmocka_unit_test(the_rest_is_left_as_it_is) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
